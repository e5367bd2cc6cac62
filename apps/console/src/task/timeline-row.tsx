import type { JSX } from 'preact';
import { Parts } from '../content/content.js';
import { formatDay, formatDuration, formatInstant, formatNumber } from '../format.js';
import { Badge } from '../parts/labels.js';
import type { Mark, Row } from './story.js';

/** A shorter wait between two rows, or within one, is not worth a mention. */
const PAUSE_MS = 500;

interface RowProps {
  readonly row: Row;
  readonly previous: Row | undefined;
  readonly lanes: readonly string[];
  readonly endsRun: boolean;
}

export function TimelineRow({ row, previous, lanes, endsRun }: RowProps): JSX.Element {
  const { at, until, runner, beside } = row;
  const span = at && until ? until - at : 0;
  const bar = beside ? 'lost' : endsRun ? 'running ending' : 'running';
  return (
    <tr class={beside && 'takeover'}>
      <td class="when">{at ? <When at={at} previous={previous} /> : '–'}</td>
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

function When({ at, previous }: { at: number } & Pick<RowProps, 'previous'>): JSX.Element {
  const pause = at - (previous?.until ?? previous?.at ?? at);
  const isNewDay = !previous?.at || formatDay(previous.at) !== formatDay(at);
  return (
    <>
      <time title={new Date(at).toISOString()}>{formatInstant(at)}</time>{' '}
      {pause >= PAUSE_MS && <small>+{formatDuration(pause)}</small>}
      {isNewDay && <div>{formatDay(at)}</div>}
    </>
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
