import { type Message, REMOTE_LINK, type Task } from '@a2a/protocol';
import type { EventRelay, Logger, TurnAborted, TurnContext } from '@a2a/runtime';
import { cancelRemote } from './cancel.js';
import type { Connection } from './connection.js';
import { type FirstMessage, type Link, linkOf, remoteContextOf } from './link.js';
import { isFailure, isTransient, mayPass } from './remote-failure.js';
import { type Delivery, sendFirst, sendFollowUp } from './send.js';
import { TRYING_AGAIN, Watch, type Watched } from './watch.js';

/** What the journal keeps of a send. */
type Sent = { readonly link: Link } & ({ readonly reply: Message } | { readonly watched: Watched });

/** One run of a turn: it sends the message in a step, and then watches outside any, so that it can move at once. */
export class RemoteTurn {
  /** The most that is known of the remote side, whether or not it has been committed. */
  private link: Link | undefined;
  private isCommitted = false;
  private sendSettled: Promise<unknown> | undefined;
  /** Whether this run has let the task's first message go. */
  private hasSent = false;
  private hasSaidSo = false;
  private firstView: Task | undefined;

  constructor(
    private readonly ctx: TurnContext,
    private readonly relay: EventRelay,
    private readonly connection: Connection,
    private readonly log: Logger,
  ) {
    this.link = linkOf(ctx.task);
  }

  async run(): Promise<void> {
    const { ctx, relay, log } = this;
    const onAbort = (): void => void this.leaveNothingRunning();
    ctx.signal.addEventListener('abort', onAbort);
    try {
      const sent = await this.send();
      [this.link, this.isCommitted] = [sent.link, true];
      if ('reply' in sent) {
        await relay.end('TASK_STATE_COMPLETED', ownMessage(sent.reply));
        return;
      }
      const { state, message } = await new Watch(ctx, this.connection, sent.watched, log).untilTurnEnds(this.firstView);
      await relay.end(state, message && ownMessage(message));
    } catch (error) {
      if (ctx.signal.aborted || !isFailure(error)) throw error;
      ctx.signal.removeEventListener('abort', onAbort);
      log.warn({ err: error }, 'The remote agent was given up');
      await ctx.fail(error.message);
      // A message that was refused has started nothing, and repeating it would not find a task.
      if (error.kind !== 'lost' && (this.hasTask || (this.hasSent && mayPass(error)))) await this.cancel();
    }
  }

  private get hasTask(): boolean {
    return this.link !== undefined && 'taskId' in this.link;
  }

  private async send(): Promise<Sent> {
    const { ctx, connection } = this;
    const plan = await ctx.step('prepare', ({ idempotencyKey: messageId }) => {
      const first = { messageId, contextId: remoteContextOf(ctx) };
      // Committed before the message leaves, so that a cancel can repeat it if this node dies before the answer.
      if (!this.hasTask) this.record(first);
      return { first, giveUpAt: Date.now() + connection.patience.sending };
    });
    this.link ??= plan.first;
    const { firstPause: delay, longestPause: maxDelay } = connection.patience;
    const retry = { attempts: Infinity, delay, maxDelay, when: isTransient };
    return ctx.step('send', () => this.trySend(plan.first, plan.giveUpAt), { retry });
  }

  private async trySend(first: FirstMessage, giveUpAt: number): Promise<Sent> {
    const sending = this.deliver(first).then((delivery) => this.accept(delivery, first.messageId));
    this.sendSettled = sending.catch(() => undefined);
    try {
      return await sending;
    } catch (error) {
      if (!isTransient(error)) throw error;
      // By the clock, because one try may take a millisecond or a minute.
      if (Date.now() >= giveUpAt) throw Object.assign(error, { isFinal: true });
      if (!this.hasSaidSo) await this.ctx.working(TRYING_AGAIN);
      this.hasSaidSo = true;
      throw error;
    }
  }

  private async deliver(first: FirstMessage): Promise<Delivery> {
    const { ctx, connection, link } = this;
    if (link && 'taskId' in link) {
      const ids = { messageId: first.messageId, taskId: link.taskId };
      return sendFollowUp(connection, ctx, ids, this.relay.statusBeforeTurn, ctx.signal);
    }
    await connection.features(ctx.signal);
    this.hasSent = true;
    // With no signal: only the answer tells which task there is to cancel.
    return sendFirst(connection, ctx, first);
  }

  private accept({ task, message, answered }: Delivery, messageId: string): Sent {
    const contextId = (task ?? message)?.contextId;
    if (message) {
      const link = { ...(this.hasTask && this.link), reply: true, ...(contextId && { contextId }) } as const;
      this.record(link);
      return { link, reply: message };
    }
    if (!task) throw new Error('A send gives a task or a message');
    const link = { taskId: task.id, ...(contextId && { contextId }) };
    if (!this.hasTask) this.record(link);
    this.firstView = task;
    return { link, watched: { taskId: task.id, messageId, answered } };
  }

  /** Called inside a step, so the metadata is committed no later than the step's outcome, and no re-run repeats it. */
  private record(link: Link): void {
    this.link = link;
    this.relay.publish({
      statusUpdate: { status: { state: 'TASK_STATE_WORKING' }, metadata: { [REMOTE_LINK]: link } },
    });
  }

  /** A turn that moves goes on elsewhere, and a cancel is left to `onCancel` where that can know the task. */
  private async leaveNothingRunning(): Promise<void> {
    const { why } = this.ctx.signal.reason as TurnAborted;
    await this.sendSettled;
    const isOnlyKnownHere = this.hasSent && this.hasTask && !this.isCommitted;
    if (why === 'deadline' || why === 'fault' || (why === 'canceled' && isOnlyKnownHere)) await this.cancel();
  }

  private async cancel(): Promise<void> {
    if (this.link) await cancelRemote(this.connection, this.link, this.ctx, this.log);
  }
}

/** It keeps its id, by which the next turn knows the question that its caller saw, and loses the remote's task ids. */
function ownMessage({ messageId, parts, metadata }: Message): Message {
  return { messageId, role: 'ROLE_AGENT', parts, ...(metadata && { metadata }) };
}
