import { hash } from 'node:crypto';
import { type ArtifactUpdate, type LogEvent, MAX_ID_LENGTH } from '@a2a/protocol';
import type { TurnOutput } from '../turns/turn-output.js';
import type { Followed } from './callees.js';

/** Shows a callee's artifacts in its caller's task. Each write notes how far it has come, where a later run goes on. */
export class CalleeMirror {
  constructor(
    private readonly output: Pick<TurnOutput, 'write'>,
    private readonly op: number,
    private readonly followed: Followed,
  ) {}

  /** Called once the event has been applied to the callee. */
  show({ kind, number, value }: LogEvent): void {
    if (value.artifactUpdate) this.write(value.artifactUpdate, number);
    else if (kind === 'task') this.showWhole();
  }

  showWhole(): void {
    const { task } = this.followed;
    const { artifacts = [] } = task.view({ historyLength: 0 });
    // Only the last says how far this has come, since they may not all share a commit.
    for (const artifact of artifacts)
      this.write({ artifact }, artifact === artifacts.at(-1) ? task.version : undefined);
  }

  private write(
    { artifact, append, lastChunk }: Pick<ArtifactUpdate, 'artifact' | 'append' | 'lastChunk'>,
    mirrors: number | undefined,
  ): void {
    const id = `${this.followed.callee.taskId}-${artifact.artifactId}`;
    const artifactId = id.length > MAX_ID_LENGTH ? hash('sha256', id) : id;
    this.output.write({ ...artifact, artifactId }, { append, lastChunk }, { op: this.op, mirrors });
  }
}
