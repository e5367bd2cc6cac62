import type { JsonObject } from '@bufbuild/protobuf';
import type { Artifact, Message, TaskState } from '@a2a/protocol';
import type { ArtifactOptions, Content } from '../agent/agent.js';
import { AgentMisuse, toArtifact, toParts } from '../agent/content.js';
import { agentMessage, entry, type LogEntry, type Note, replyEntry, statusEntry } from '../log/log-entry.js';
import type { EmitScope } from './emit-scope.js';
import type { TurnPlan } from './turn-plan.js';
import type { TurnWriter } from './turn-writer.js';

const ALREADY_EMITTED = Symbol('already emitted');

/** Turns what an agent emits into log entries, leaving out what an earlier run of the turn has emitted. */
export class TurnOutput {
  readonly openSteps = new Set<EmitScope>();
  private state: TaskState;
  private position = 0;

  constructor(
    private readonly plan: TurnPlan,
    private readonly writer: Pick<TurnWriter, 'push'>,
    private readonly resumable: boolean,
    public hidden: boolean,
  ) {
    this.state = plan.progress.state;
  }

  begin(): void {
    if (!this.hidden) this.showStarted();
    for (const artifact of this.plan.setBack) {
      this.writer.push(entry({ artifactUpdate: { ...this.plan.ids, artifact } }, undefined, { undo: true }));
    }
  }

  showStarted(): void {
    if (this.state === 'TASK_STATE_SUBMITTED') this.pushStatus('TASK_STATE_WORKING');
  }

  working(scope: EmitScope, content: Content | undefined): void {
    const note = this.noteFor(scope);
    if (note !== ALREADY_EMITTED) this.pushStatus('TASK_STATE_WORKING', content, note);
  }

  awaitAuth(scope: EmitScope, content: Content | undefined): void {
    const note = this.noteFor(scope);
    if (note === ALREADY_EMITTED) return;
    this.writer.push(entry({ hold: {} }));
    this.pushStatus('TASK_STATE_AUTH_REQUIRED', content, note);
  }

  artifact(scope: EmitScope, content: Content, options: ArtifactOptions): void {
    const artifact = toArtifact(scope.artifactId(options), toParts(content), options);
    const { artifactId } = artifact;
    this.checkCanBeSetBack(scope, artifactId, Boolean(options.append));
    const note = this.noteFor(scope);
    if (note === ALREADY_EMITTED) return;
    if (this.state !== 'TASK_STATE_WORKING') this.pushStatus('TASK_STATE_WORKING');
    this.pushArtifact(artifact, options, note);
  }

  pushArtifact(artifact: Artifact, options: ArtifactOptions, note: Note | undefined, metadata?: JsonObject): void {
    const append = options.append && this.plan.artifactIds.has(artifact.artifactId);
    this.plan.artifactIds.add(artifact.artifactId);
    const extras = {
      ...(append && { append: true }),
      ...(options.lastChunk && { lastChunk: true }),
      ...(metadata && { metadata }),
    };
    const { taskId, contextId } = this.plan.ids;
    this.push(entry({ artifactUpdate: { taskId, contextId, artifact, ...extras } }, undefined, note));
  }

  push(next: LogEntry): void {
    this.writer.push(next);
    this.state = next.change?.state ?? this.state;
    this.hidden = next.change?.hidden ?? this.hidden;
  }

  ending(state: TaskState, content?: Content): LogEntry {
    return statusEntry(this.plan.ids, state, { message: optionalMessage(content) });
  }

  reply(content: Content): LogEntry {
    return this.replyWith(agentMessage(toParts(content)));
  }

  replyWith(message: Message): LogEntry {
    const { ids } = this.plan;
    return this.hidden ? replyEntry(ids, message) : statusEntry(ids, 'TASK_STATE_COMPLETED', { message });
  }

  private pushStatus(state: TaskState, content?: Content, note?: Note): void {
    this.push(statusEntry(this.plan.ids, state, { message: optionalMessage(content), note, keepsTurn: true }));
  }

  private noteFor({ step, isOpen }: EmitScope): Note | undefined | typeof ALREADY_EMITTED {
    if (!this.resumable) return undefined;
    if (!step) return ++this.position > this.plan.positionsEmitted ? { position: this.position } : ALREADY_EMITTED;
    if (!isOpen)
      throw new AgentMisuse(`Step "${step.name}" emitted after it had returned: await the emit inside the step`);
    return { step: step.name };
  }

  private checkCanBeSetBack(scope: EmitScope, artifactId: string, append: boolean): void {
    if (append && scope.step?.isTransaction) {
      throw new AgentMisuse('A transaction may be retried, so it cannot append to an artifact: append in a ctx.step');
    }
    if (!this.resumable) return;
    if (append && !scope.step) {
      throw new AgentMisuse(
        `A resumable agent appends only inside a step: wrap the loop that writes "${artifactId}" in ctx.step`,
      );
    }
    for (const other of this.openSteps) {
      const otherAppended = other === scope ? undefined : other.written.get(artifactId);
      if (otherAppended === undefined || !(append || otherAppended)) continue;
      throw new AgentMisuse(
        `Step "${other.step?.name ?? ''}" is still writing "${artifactId}": await that step first, or use another artifactId`,
      );
    }
    scope.written.set(artifactId, append || scope.written.get(artifactId) === true);
  }
}

function optionalMessage(content: Content | undefined): Message | undefined {
  return content === undefined ? undefined : agentMessage(toParts(content));
}
