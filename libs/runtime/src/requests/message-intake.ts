import { v7 as timeOrderedId } from 'uuid';
import type { JsonObject } from '@bufbuild/protobuf';
import {
  A2aError,
  invalidParams,
  isInterrupted,
  isTerminal,
  type SendRequest,
  type Task,
  type TaskState,
} from '@a2a/protocol';
import type { Scheduler } from '../cluster/scheduler.js';
import type { SendGrant } from '../gate/authorization-gate.js';
import type { Subscription, Subscriptions } from '../live/subscription.js';
import type { Draft } from '../log/draft.js';
import { FoldedTask } from '../log/folded-task.js';
import { entry, type LogEntry, now, QUEUED, statusEntry } from '../log/log-entry.js';
import type { TaskLoader } from '../log/task-loader.js';
import type { TaskRef } from '../ports/authorization.js';
import type { TaskHead, TaskStore } from '../ports/task-store.js';
import type { RuntimeSettings } from '../settings.js';
import { type Call, whileCallerWaits } from './call.js';
import type { PushConfigs } from './push-configs.js';
import { receiptOf } from './receipt.js';

/** A recorded message: its task so far, and a subscription to the rest, which the receiver must close. */
export interface Accepted {
  readonly task: FoldedTask;
  readonly subscription: Subscription;
  readonly hidden: boolean;
}

export interface IntakeServices {
  readonly store: TaskStore;
  readonly scheduler: Scheduler;
  readonly subscriptions: Subscriptions;
  readonly pushConfigs: PushConfigs;
  readonly loader: TaskLoader;
  readonly settings: Pick<RuntimeSettings, 'deduplicate' | 'maxTaskBytes'>;
}

interface Send {
  readonly request: SendRequest;
  readonly call: Call;
  readonly receipt: string | undefined;
}

/** Records a message, as a new task or as the next turn of one, unless it is a copy of one that is on record. */
export class MessageIntake {
  constructor(private readonly services: IntakeServices) {}

  async accept(request: SendRequest, grant: SendGrant, call: Call, mayHide: boolean): Promise<Accepted> {
    const { message } = request;
    const { task } = grant;
    call.agent.checkMediaTypes(request);
    if (task && message.contextId && message.contextId !== task.contextId) {
      throw invalidParams('message.contextId', 'is not the context of the task that the message continues');
    }
    const placed = task ? { ...message, contextId: task.contextId } : message;
    const receipt = this.services.settings.deduplicate ? receiptOf(call.agent.key, call.caller.id, placed) : undefined;
    const send = { request, call, receipt };
    // A copy is normally found by the commit refusing it, which saves the usual case a query.
    try {
      await this.checkLimits(send, grant);
      const accepted = await (task ? this.continueTask(send, task) : this.createTask(send, mayHide));
      if (accepted) return accepted;
      throw new A2aError('UNSUPPORTED_OPERATION', 'The task changed while the message was on its way: read it again');
    } catch (error) {
      const original = error instanceof A2aError ? await this.joinOriginal(send) : undefined;
      if (!original) throw error;
      return original;
    }
  }

  private async checkLimits({ request, call }: Send, { task, references }: SendGrant): Promise<void> {
    const { settings, pushConfigs } = this.services;
    const { maxTaskBytes } = settings;
    if (references.reduce((sum, { bytes }) => sum + bytes, 0) > maxTaskBytes) {
      throw invalidParams(
        'message.referenceTaskIds',
        `names tasks that are together larger than ${describeLimit(maxTaskBytes)}`,
      );
    }
    const webhook = request.configuration?.taskPushNotificationConfig;
    if (webhook) await pushConfigs.checkInline(webhook, task, call);
  }

  private createTask(send: Send, mayHide: boolean): Promise<Accepted | undefined> {
    const { message } = send.request;
    const { caller, agent } = send.call;
    const ids = { taskId: timeOrderedId(), contextId: message.contextId ?? timeOrderedId() };
    const status = { state: 'TASK_STATE_SUBMITTED', timestamp: now() } as const;
    const metadata = outputModesOf(send.request);
    const history = [Object.assign({}, message, ids)];
    const task: Task = { id: ids.taskId, contextId: ids.contextId, status, history, ...(metadata && { metadata }) };
    const create = { tenant: agent.tenant, agent: agent.name, owner: caller.id, contextId: ids.contextId };
    return this.subscribed({ id: ids.taskId, ...create }, send.call, (subscription) => {
      const entries = [entry({ task }, { state: status.state, statusAt: status.timestamp }), turnEntry(send, 1)];
      const hidden = mayHide && this.services.scheduler.startsAtOnce(agent);
      return this.record(send, ids.taskId, { task: new FoldedTask('turn'), subscription, hidden }, { create, entries });
    });
  }

  private continueTask(send: Send, head: TaskHead): Promise<Accepted | undefined> {
    checkAwaitsMessage(head.state);
    const ids = { taskId: head.id, contextId: head.contextId };
    return this.subscribed(head, send.call, async (subscription) => {
      const task = await this.services.loader.load(head.id, 'turn');
      checkAwaitsMessage(task.state);
      // A whole turn since the gate's read would mean a question that the sender never saw.
      if (task.statusVersion > head.version) return undefined;
      const entries = [
        entry({ followUp: { ...send.request.message, ...ids } }),
        statusEntry(ids, 'TASK_STATE_WORKING', { metadata: outputModesOf(send.request) }),
        turnEntry(send, task.turnNumber + 1),
      ];
      return this.record(
        send,
        head.id,
        { task, subscription, hidden: false },
        { expectedVersion: task.version, entries },
      );
    });
  }

  private async record(send: Send, taskId: string, accepted: Accepted, draft: Draft): Promise<Accepted | undefined> {
    const { task, subscription, hidden } = accepted;
    const { scheduler, pushConfigs, settings } = this.services;
    if (draft.entries.reduce((sum, { size }) => sum + size, task.size) > settings.maxTaskBytes) {
      throw new A2aError(
        'REQUEST_TOO_LARGE',
        `The message would take its task past ${describeLimit(settings.maxTaskBytes)}`,
      );
    }
    const webhook = send.request.configuration?.taskPushNotificationConfig;
    const pushConfig = webhook && pushConfigs.seal(taskId, webhook, send.call);
    subscription.startAt(task.version);
    const run = { agent: send.call.agent, hidden };
    const turn = { taskId, task, draft: { receipt: send.receipt, pushConfig, ...draft }, attempt: 1, run };
    if (!(await whileCallerWaits(scheduler.admit(turn)))) return undefined;
    subscription.startAt(task.version);
    return accepted;
  }

  private async joinOriginal({ receipt, call }: Send): Promise<Accepted | undefined> {
    const taskId = receipt && (await this.services.store.findReceipt(receipt));
    if (!taskId) return undefined;
    const [head] = await this.services.store.findHeads([taskId]);
    if (!head)
      throw new A2aError('TASK_NOT_FOUND', 'This message was handled before, and its task has since been deleted');
    await call.confirmRead(head);
    return this.subscribed(head, call, async (subscription) => {
      const task = await this.services.loader.load(head.id, 'task');
      subscription.startAt(task.version);
      return { task, subscription, hidden: head.hidden && !task.revealed };
    });
  }

  private async subscribed(
    task: TaskRef,
    call: Call,
    accept: (subscription: Subscription) => Promise<Accepted | undefined>,
  ): Promise<Accepted | undefined> {
    const subscription = this.services.subscriptions.attach(task.id, call.hangUp);
    call.supervise(subscription, task);
    let accepted: Accepted | undefined;
    try {
      return (accepted = await accept(subscription));
    } finally {
      if (!accepted) subscription.close();
    }
  }
}

function describeLimit(maxTaskBytes: number): string {
  return `${maxTaskBytes} bytes (A2A_MAX_TASK_BYTES)`;
}

function checkAwaitsMessage(state: TaskState): void {
  if (isInterrupted(state)) return;
  const reason = isTerminal(state)
    ? `The task has ended in ${state} and takes no more messages: start a new task in its context`
    : 'A turn of this task is running: send the message when the task asks for one';
  throw new A2aError('UNSUPPORTED_OPERATION', reason);
}

function turnEntry({ request, call }: Send, number: number): LogEntry {
  const input = { caller: call.caller, extensions: call.extensions, trace: call.trace, metadata: request.metadata };
  return entry(
    { turn: { number } },
    { duty: QUEUED, traceparent: call.trace.traceparent ?? '', isNewTurn: true },
    { input },
  );
}

function outputModesOf({ configuration }: SendRequest): JsonObject | undefined {
  return configuration?.acceptedOutputModes && { acceptedOutputModes: configuration.acceptedOutputModes };
}
