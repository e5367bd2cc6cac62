import type { JSX } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import { useCluster } from '../cluster/use-cluster.js';
import { plural } from '../format.js';
import { NodeBadge } from '../parts/labels.js';
import type { Row } from './story.js';
import type { TaskRecord } from './task-record.js';
import { TimelineRow } from './timeline-row.js';
import { withAttempts } from './with-attempts.js';

const LAST_ROWS = 200;
const NEAR_END_PIXELS = 8;

/** Time runs down, and each node has a column. It follows the task, and holds still while the reader has scrolled up. */
export function Timeline({ story, attempts, mayLackAttempts }: TaskRecord): JSX.Element {
  const nodes = useCluster().data?.nodes;
  const scroller = useRef<HTMLDivElement>(null);
  const [shown, setShown] = useState(LAST_ROWS);
  const [held, setHeld] = useState<readonly Row[]>();
  const latest = useMemo(() => withAttempts(story, attempts), [story, attempts]);
  const rows = held ?? latest;
  const lanes = useMemo(() => [...new Set(rows.flatMap(({ node, beside }) => [beside?.node ?? node, node]))], [rows]);
  const skipped = Math.max(0, rows.length - shown);
  const visible = rows.slice(skipped);
  // A reversed column counts its scrolling from its end.
  const onScroll = (): void => setHeld((scroller.current?.scrollTop ?? 0) < -NEAR_END_PIXELS ? rows : undefined);
  return (
    <>
      {mayLackAttempts && (
        <p class="notice plain">Of its many webhook attempts, the last successes and failures are shown.</p>
      )}
      {skipped > 0 && (
        <button onClick={() => setShown(shown * 4)}>Show more of {plural(skipped, 'earlier row')}</button>
      )}
      <div ref={scroller} class="panel follows lanes" role="group" aria-label="Lanes" tabIndex={0} onScroll={onScroll}>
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
            {visible.map((row, index) => (
              <TimelineRow
                key={row.key}
                row={row}
                lanes={lanes}
                previous={visible[index - 1]}
                endsRun={!(visible[index + 1] ?? story).runner}
              />
            ))}
          </tbody>
        </table>
      </div>
      {held && held.at(-1)?.key !== latest.at(-1)?.key && (
        <button onClick={() => scroller.current?.scrollTo({ top: 0 })}>There are newer rows: go to the end</button>
      )}
    </>
  );
}
