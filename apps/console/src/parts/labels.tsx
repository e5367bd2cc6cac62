import type { ComponentChildren, JSX } from 'preact';
import type { TaskState } from '@a2a/protocol';
import type { NodeSummary, TaskSummary } from '@a2a/runtime';
import { formatTime, formatWaits, STATES, type Tone } from '../format.js';
import { linkTo } from '../route.js';

const NODE_TONES = { live: 'good', draining: 'warn', lost: 'bad' } as const;

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function StateBadge({ state }: { state: TaskState }): JSX.Element {
  return <Badge tone={STATES[state].tone}>{STATES[state].label}</Badge>;
}

export function NodeBadge({ state }: Pick<NodeSummary, 'state'>): JSX.Element {
  return <Badge tone={NODE_TONES[state]}>{state}</Badge>;
}

/** Where a task's turn is, if it has one. */
export function Holder({
  node,
  queued,
  waitsFor,
  parkedOn,
}: Pick<TaskSummary, 'node' | 'queued' | 'waitsFor' | 'parkedOn'>): JSX.Element {
  if (node) return <code>{node}</code>;
  if (waitsFor) return <>waits {formatWaits(waitsFor)}</>;
  return parkedOn ? <Badge tone="warn">parked</Badge> : <>{queued ? 'queued' : '–'}</>;
}

export function Time({ at }: { at: string }): JSX.Element {
  return (
    <time dateTime={at} title={at}>
      {formatTime(new Date(at))}
    </time>
  );
}

/** An id begins with its time, so its end is what tells it from its neighbours. */
export function TaskLink({ id, short }: { id: string; short?: boolean }): JSX.Element {
  return (
    <a class="id" href={linkTo(`tasks/${id}`)} title={id}>
      {short ? `…${id.slice(-8)}` : id}
    </a>
  );
}

/** A name that a caller chose, on one line however long it is. */
export function Name({ text, href }: { text: string; href?: string }): JSX.Element {
  const Tag = href ? 'a' : 'span';
  return (
    <Tag class="name" href={href} title={text}>
      {text}
    </Tag>
  );
}

export function Facts({ facts }: { facts: Readonly<Record<string, ComponentChildren>> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([term, value]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
