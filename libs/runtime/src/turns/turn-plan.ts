import { type Artifact, LogEvent, type Message, type Task, TaskProjection, type TaskStatus } from '@a2a/protocol';
import type { Note, StepOutcome, TaskIds, TurnInput } from '../log/log-entry.js';
import { TaskProgress } from '../log/task-progress.js';
import type { LogRow } from '../ports/task-store.js';

export interface NotedEvent {
  readonly event: LogEvent;
  readonly note?: Note | undefined;
}

interface Run {
  readonly node: string;
  readonly resumable: boolean;
  readonly at: string;
  readonly finishedSteps: Set<string>;
  ended?: 'lost' | 'handover';
}

/** All that a task's log says about its latest turn: how it began, and what earlier runs of it have done. */
export class TurnPlan {
  readonly ids: TaskIds;
  readonly number: number;
  readonly input: TurnInput;
  /** The task as the turn began. It is the agent's own copy. */
  readonly task: Task;
  readonly message: Message;
  /** The status that a follow-up found. Undefined in a first turn. */
  readonly statusBeforeTurn: TaskStatus | undefined;
  readonly progress: TaskProgress;
  readonly version: number;
  readonly bytes: number;
  readonly outcomes = new Map<string, StepOutcome>();
  /** How many emits outside steps are in the log. */
  readonly positionsEmitted: number = 0;
  /** The artifacts that exist once cut-off steps are taken back. */
  readonly artifactIds: Set<string>;
  /** What cut-off steps wrote to, as it was before them. */
  readonly setBack: Artifact[];
  private readonly runs: Run[] = [];

  constructor(log: readonly NotedEvent[]) {
    const start = log.findLastIndex(({ event }) => event.kind === 'turn');
    const opening = log[start];
    const projection = TaskProjection.of(log.slice(0, start).map(({ event }) => event));
    this.task = JSON.parse(JSON.stringify(projection.view({ historyLength: Infinity }))) as Task;
    const message = this.task.history?.at(-1);
    if (!opening?.event.value.turn || !opening.note?.input || !message) throw new Error('The log has no turn');
    this.ids = { taskId: this.task.id, contextId: this.task.contextId };
    this.number = opening.event.value.turn.number;
    this.input = opening.note.input;
    this.message = message;
    const beforeFollowUp = log.slice(
      0,
      Math.max(
        0,
        log.findLastIndex(({ event }) => event.kind === 'followUp'),
      ),
    );
    this.statusBeforeTurn = beforeFollowUp.findLast(({ event }) => event.kind === 'statusUpdate')?.event.value
      .statusUpdate?.status;
    this.progress = TaskProgress.of(log.map(({ event }) => event));
    this.version = log.at(-1)?.event.number ?? 0;

    this.bytes = log.reduce((sum, { event }) => sum + Buffer.byteLength(event.json), 0);

    const updates: (NotedEvent & { run: Run | undefined })[] = [];
    for (const noted of log.slice(start + 1)) {
      this.positionsEmitted = noted.note?.position ?? this.positionsEmitted;
      if (noted.event.kind === 'artifactUpdate') updates.push({ ...noted, run: this.runs.at(-1) });
      else this.trackRuns(noted);
    }
    const touched = new Set<string>();
    for (const { event, note, run } of updates) {
      const wasCutOff = note?.step !== undefined && !run?.finishedSteps.has(note.step);
      if (wasCutOff) touched.add(event.value.artifactUpdate?.artifact.artifactId ?? '');
      else if (!note?.undo) projection.apply(event.value);
    }
    this.artifactIds = new Set(projection.artifactIds);
    // The protocol cannot remove an artifact, so one that did not exist is emptied.
    this.setBack = Array.from(touched, (id) => projection.artifact(id) ?? { artifactId: id, parts: [{ text: '' }] });
  }

  /** The attempt that the latest run was or, if it was given up, that the next will be. A hand-over uses none. */
  get attempt(): number {
    return 1 + this.runs.filter(({ ended }) => ended === 'lost').length;
  }

  /** The run that is going on as far as the log knows. */
  get openRun(): Pick<Run, 'node' | 'resumable'> | undefined {
    const run = this.runs.at(-1);
    return run?.ended ? undefined : run;
  }

  get hasRun(): boolean {
    return this.runs.length > 0;
  }

  get firstRunAt(): number {
    return this.runs[0] ? Date.parse(this.runs[0].at) : Date.now();
  }

  private trackRuns({ event, note }: NotedEvent): void {
    const { run, release, step } = event.value;
    const current = this.runs.at(-1);
    if (run) this.runs.push({ ...run, finishedSteps: new Set() });
    if (release && current) current.ended ??= release.reason;
    if (step && note?.outcome) {
      this.outcomes.set(step.name, note.outcome);
      current?.finishedSteps.add(step.name);
    }
  }
}

export function withNotes(rows: readonly LogRow[]): NotedEvent[] {
  return rows.flatMap(({ first, lines, notes }) => {
    const byOffset = JSON.parse(notes ?? '{}') as Record<number, Note | undefined>;
    return LogEvent.fromLines(first, lines).map((event, offset) => ({ event, note: byOffset[offset] }));
  });
}
