import { isDeepStrictEqual } from 'node:util';
import type {
  Artifact,
  EventBodies,
  Part,
  Task,
  TaskEvent,
  TaskOutline,
  TaskProjection,
  TaskState,
  TaskStatus,
} from '@a2a/protocol';
import type { Note, TurnInput } from './note.js';
import { type EffectsData, TurnEffects } from './turn-effects.js';

export interface TurnOpening {
  readonly number: number;
  readonly input: TurnInput;
  readonly task: TaskOutline;
  /** The status that a follow-up found. Undefined in a first turn. */
  readonly statusBefore: TaskStatus | undefined;
}

export interface RunHistory {
  /** The run that is going on, as far as the log knows. */
  open?: Pick<EventBodies['run'], 'node' | 'resumable'> | undefined;
  lost: number;
  /** When the first run began, moved on by the time that the turn has since spent parked or waiting. */
  startedAt?: number;
  pausedAt?: number | undefined;
  /** How often it was parked since it last began new work. */
  parkings: number;
  /** How long a run that seems only to wait is kept, if that has proved to be too short before. */
  graceMs?: number | undefined;
}

export interface TurnData {
  readonly opening: TurnOpening;
  readonly runs: RunHistory;
  readonly effects: EffectsData;
  readonly statuses: readonly EmittedStatus[];
  readonly changes: readonly string[];
  readonly references: readonly Task[] | undefined;
}

export interface EmittedStatus {
  readonly op: number;
  readonly state: TaskState;
  readonly parts: readonly Part[] | undefined;
}

/** All that a task's log says about its latest turn: how it began, and what its runs have done. */
export class TurnRecord {
  runs: RunHistory = { lost: 0, parkings: 0 };
  effects: TurnEffects;
  /** The status updates that a resumable agent has made. */
  statuses: EmittedStatus[] = [];
  /** The names for which `ctx.changed` is true. */
  changes: string[] = [];
  references: readonly Task[] | undefined;

  constructor(
    readonly opening: TurnOpening,
    private readonly content: TaskProjection,
  ) {
    this.effects = new TurnEffects((id) => content.artifact(id));
  }

  static from({ opening, effects, ...rest }: TurnData, content: TaskProjection): TurnRecord {
    return Object.assign(new TurnRecord(opening, content), rest, {
      effects: TurnEffects.from(effects, (id) => content.artifact(id)),
    });
  }

  get data(): TurnData {
    const { opening, runs, effects, statuses, changes, references } = this;
    return { opening, runs, effects: effects.data, statuses, changes, references };
  }

  /** The attempt that the latest run was or, if it was given up, that the next will be. */
  get attempt(): number {
    return 1 + this.runs.lost;
  }

  /** The task as the turn began. It shares its parts with the log's events. */
  get taskAtStart(): Task {
    const { status, metadata, messages, artifacts: count } = this.opening.task;
    const { id, contextId, history = [], artifacts = [] } = this.content.view({ historyLength: Infinity });
    const found = artifacts.slice(0, count).map((now) => this.effects.ledgers.get(now.artifactId)?.base ?? now);
    const task: Task = { id, contextId, status, history: history.slice(0, messages) };
    if (metadata) task.metadata = metadata;
    if (count > 0) task.artifacts = found;
    return task;
  }

  /** The artifacts that hold something which no longer stands, as they should be. */
  get corrections(): { artifact: Artifact; lastChunk: boolean }[] {
    return Array.from(this.effects.ledgers, ([id, ledger]) => ledger.expected(id)).filter(
      ({ artifact }) => !isDeepStrictEqual(artifact, this.content.artifact(artifact.artifactId)),
    );
  }

  /** Called before the event changes the task. Gives the size of the writes that the event takes back. */
  apply(event: TaskEvent, note: Note | undefined, size: number, number: number): number {
    const { statusUpdate, remark, run, release, step, changed, references } = event;
    if (statusUpdate && note && note.culprit === undefined) {
      const { state, message } = statusUpdate.status;
      this.statuses.push({ op: this.effects.authorOf(note), state, parts: message?.parts });
    } else if (remark) {
      this.statuses.push({ op: this.effects.authorOf(note), state: 'TASK_STATE_WORKING', parts: remark.parts });
    } else if (run) this.beginRun(run);
    else if (release) this.endRun(release);
    else if (step) this.runs.parkings = 0;
    else if (changed) this.changes.push(changed.name);
    else if (references) this.references = note?.tasks;
    return this.effects.apply(event, note, size, number);
  }

  private beginRun({ node, resumable, at }: EventBodies['run']): void {
    const { runs } = this;
    const now = Date.parse(at);
    runs.open = { node, resumable };
    runs.startedAt = (runs.startedAt ?? now) + (now - (runs.pausedAt ?? now));
    runs.pausedAt = undefined;
  }

  private endRun({ reason, at, graceMs }: EventBodies['release']): void {
    const { runs } = this;
    if (runs.open && reason === 'lost') runs.lost++;
    if (reason === 'parked' || reason === 'waiting') {
      runs.pausedAt ??= Date.parse(at);
      runs.graceMs = graceMs ?? runs.graceMs;
      runs.parkings = reason === 'parked' ? runs.parkings + 1 : 0;
    }
    runs.open = undefined;
  }
}
