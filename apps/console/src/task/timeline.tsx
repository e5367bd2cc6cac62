import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { useCluster } from '../cluster/use-cluster.js';
import { Parts } from '../content/content.js';
import { formatDuration, formatInstant, formatNumber, plural } from '../format.js';
import { Badge, NodeBadge } from '../parts/labels.js';
import type { Mark, Row } from './story.js';
import type { TaskRecord } from './task-record.js';
import { withAttempts } from './with-attempts.js';

const LAST_ROWS = 200;
/** A shorter wait between two rows, or within one, is not worth a mention. */
const PAUSE_MS = 500;

/** Time runs down, and each node has a column. */
export function Timeline({ story, attempts, hasEarlierAttempts }: TaskRecord): JSX.Element {
  const nodes = useCluster().data?.nodes;
  const [shown, setShown] = useState(LAST_ROWS);
  const rows = useMemo(() => withAttempts(story, attempts), [story, attempts]);
  const lanes = useMemo(() => [...new Set(rows.flatMap(({ node, beside }) => [beside?.node ?? node, node]))], [rows]);
  const skipped = Math.max(0, rows.length - shown);
  return (
    <>
      {hasEarlierAttempts && <p class="notice plain">Only the last {attempts.length} webhook attempts are shown.</p>}
      {skipped > 0 && (
        <button onClick={() => setShown(shown * 4)}>Show more of {plural(skipped, 'earlier row')}</button>
      )}
      <div class="panel follows lanes" role="group" aria-label="Lanes" tabIndex={0}>
        <table class="timeline" aria-label="Timeline" style={{ '--lanes': lanes.length }}>
          <thead>
            <tr>
              <th scope="col">Time</th>
              {lanes.map((lane) => {
                const state = nodes?.find(({ id }) => id === lane)?.state;
                return (
                  <th key={lane} scope="col">
                    <code>{lane || 'not recorded'}</code> {state && <NodeBadge state={state} />}
                  </th>
                );
              })}
            </tr>
          </thead>
          <tbody>
            {rows.slice(skipped).map((row, index) => {
              const [previous, next = story] = [rows[skipped + index - 1], rows[skipped + index + 1]];
              const previousAt = previous?.until ?? previous?.at;
              return (
                <TimelineRow key={row.key} row={row} lanes={lanes} previousAt={previousAt} endsRun={!next.runner} />
              );
            })}
          </tbody>
        </table>
      </div>
    </>
  );
}

interface RowProps {
  readonly row: Row;
  readonly lanes: readonly string[];
  readonly previousAt: number | undefined;
  readonly endsRun: boolean;
}

function TimelineRow({ row, lanes, previousAt, endsRun }: RowProps): JSX.Element {
  const { at, until, runner, beside } = row;
  const span = at && until ? until - at : 0;
  const bar = beside ? 'lost' : endsRun ? 'running ending' : 'running';
  const pause = at && previousAt ? at - previousAt : 0;
  return (
    <tr class={beside && 'takeover'}>
      <td class="when">
        {at ? <time title={new Date(at).toISOString()}>{formatInstant(at)}</time> : '–'}{' '}
        {pause >= PAUSE_MS && <small>+{formatDuration(pause)}</small>}
      </td>
      {lanes.map((lane) => (
        <td key={lane} class={lane === runner ? `lane ${bar}` : 'lane'}>
          {lane === beside?.node && <MarkView {...beside} />}
          {lane === row.node && (
            <MarkView {...row} note={span >= PAUSE_MS ? `over ${formatDuration(span)}` : row.note} />
          )}
        </td>
      ))}
    </tr>
  );
}

function MarkView({ kind, tone, title, subject, note, parts, count }: Mark): JSX.Element {
  return (
    <div class={`mark ${kind} ${tone}`}>
      <div class="row">
        {kind === 'state' ? <Badge tone={tone}>{title}</Badge> : <span class="title">{title}</span>}{' '}
        {subject !== undefined && (
          <code class="name" title={subject}>
            {subject}
          </code>
        )}{' '}
        {count && <span class="muted">×{formatNumber(count)}</span>} {note && <span class="muted">{note}</span>}
      </div>
      {parts && <Parts parts={parts} />}
    </div>
  );
}
