import { randomUUID } from 'node:crypto';
import type { JsonObject, JsonValue } from '@bufbuild/protobuf';
import {
  type EventBodies,
  isInterrupted,
  isTerminal,
  type Message,
  type Part,
  type TaskEvent,
  type TaskState,
} from '@a2a/protocol';
import type { Caller } from '../ports/authorization.js';
import type { Duty, HeadChange } from '../ports/task-store.js';
import type { TraceHeaders } from '../tracing.js';

/** What a turn needs besides its message, kept so that any node can run it. */
export interface TurnInput {
  readonly caller: Caller;
  readonly extensions: readonly string[];
  readonly trace: TraceHeaders;
  readonly metadata?: JsonObject | undefined;
}

export interface StepOutcome {
  readonly value?: JsonValue;
  readonly failure?: { readonly name: string; readonly message: string } & JsonObject;
}

/** Stored beside an event, for running its turn again. */
export interface Note {
  readonly input?: TurnInput;
  readonly outcome?: StepOutcome;
  /** The step that made this emit. */
  readonly step?: string;
  /** Which of the emits outside steps this is, from 1. */
  readonly position?: number;
  /** The update only takes back what a cut-off step wrote. */
  readonly undo?: true;
}

/** An event on its way to the log. */
export interface LogEntry {
  readonly value: TaskEvent;
  readonly json: string;
  readonly note: string | undefined;
  readonly change: HeadChange | undefined;
}

export interface TaskIds {
  readonly taskId: string;
  readonly contextId: string;
}

export const QUEUED: Duty = { kind: 'turn', lease: undefined };

export function entry(value: TaskEvent, change?: HeadChange, note?: Note): LogEntry {
  return { value, json: JSON.stringify(value), note: note && JSON.stringify(note), change };
}

export function now(): string {
  return new Date().toISOString();
}

export function agentMessage(parts: Part[]): Message {
  return { messageId: randomUUID(), role: 'ROLE_AGENT', parts };
}

/** The task stays hidden, so the message does not name it. */
export function replyEntry({ contextId }: TaskIds, said: Message): LogEntry {
  const message = { ...said, contextId };
  delete message.taskId;
  return entry({ message }, { state: 'TASK_STATE_COMPLETED', statusAt: now(), duty: { kind: 'none' } });
}

interface StatusOptions {
  readonly message?: Message | undefined;
  readonly metadata?: JsonObject | undefined;
  readonly note?: Note | undefined;
  /** By default a terminal or interrupted state ends the turn, and nothing more is owed. */
  readonly keepsTurn?: boolean;
  readonly duty?: Duty;
}

/** Any status update also reveals a hidden task. */
export function statusEntry(ids: TaskIds, state: TaskState, options: StatusOptions = {}): LogEntry {
  const { message, metadata, note, keepsTurn, duty = { kind: 'none' } } = options;
  const status = { state, ...(message && { message: { ...message, ...ids } }), timestamp: now() };
  const change: HeadChange = { state, statusAt: status.timestamp, hidden: false };
  if (!keepsTurn && (isTerminal(state) || isInterrupted(state))) change.duty = duty;
  return entry(
    { statusUpdate: { taskId: ids.taskId, contextId: ids.contextId, status, ...(metadata && { metadata }) } },
    change,
    note,
  );
}

export function failureEntry(ids: TaskIds, text: string): LogEntry {
  return statusEntry(ids, 'TASK_STATE_FAILED', { message: agentMessage([{ text }]) });
}

export function runEntry(run: Omit<EventBodies['run'], 'at'>, hidden: boolean): LogEntry {
  return entry({ run: { at: now(), ...run } }, { duty: { kind: 'turn', lease: run.node }, hidden });
}

export function releaseEntry(reason: 'lost' | 'handover', node: string): LogEntry {
  return entry({ release: { reason, node, at: now() } }, { duty: QUEUED, hidden: false });
}
