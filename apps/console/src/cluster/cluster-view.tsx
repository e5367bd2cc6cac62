import type { ComponentChildren, JSX } from 'preact';
import { formatDuration, formatNumber, plural } from '../format.js';
import { Badge, NodeBadge, TaskLink, Time } from '../parts/labels.js';
import { Loaded } from '../parts/states.js';
import { Table } from '../parts/table.js';
import { linkTo } from '../route.js';
import { Chart } from './chart.js';
import type { ClusterNode } from './history.js';
import { useCluster } from './use-cluster.js';

const PATHS = { up: 'Kafka', down: <Badge tone="warn">polling: Kafka is down</Badge>, off: 'polling' };

const COLUMNS: Record<string, (node: ClusterNode) => ComponentChildren> = {
  Node: ({ id }) => <code>{id}</code>,
  State: ({ state }) => <NodeBadge state={state} />,
  'Running turns': (node) => <Turns node={node} />,
  Streams: ({ state, report }) => (state === 'lost' || !report ? '–' : formatNumber(report.streams)),
  'Requests/s': ({ rates }) => (rates ? formatNumber(rates.requests) : '–'),
  'Events come by': ({ state, report }) => (state === 'lost' || !report ? '–' : PATHS[report.kafka]),
  Lag: ({ rates }) => (rates?.lagMs === undefined ? '–' : formatDuration(rates.lagMs)),
  Started: ({ startedAt }) => (startedAt ? <Time at={startedAt} /> : '–'),
  'Last seen': ({ seenAt }) => <Time at={seenAt} />,
};

export function ClusterView(): JSX.Element {
  return (
    <>
      <h1>Cluster</h1>
      <Loaded query={useCluster()}>
        {({ nodes, samples }) => (
          <>
            <Summary nodes={nodes} />
            <div class="charts">
              <Chart title="Running turns" samples={samples} field="running" />
              <Chart title="Queued turns" samples={samples} field="queued" />
              <Chart title="Requests" samples={samples} field="requests" unit="/s" />
              <Chart title="Events by Kafka" samples={samples} field="byKafka" unit="/s" />
              <Chart title="Events by polling" samples={samples} field="byPolling" unit="/s" />
              <Chart title="Replication lag" samples={samples} field="lagMs" unit=" ms" />
            </div>
            <h2>Nodes</h2>
            <Table label="Nodes" items={nodes} keyOf={({ id }) => id} columns={COLUMNS} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Summary({ nodes }: { nodes: readonly ClusterNode[] }): JSX.Element {
  const counts = (['live', 'draining', 'lost'] as const)
    .map((state) => ({ state, count: nodes.filter((node) => node.state === state).length }))
    .flatMap(({ state, count }) => (count > 0 ? `${count} ${state}` : []));
  const paths = nodes.flatMap(({ state, report }) => (state !== 'lost' && report ? report.kafka : []));
  return (
    <p role="status" class={paths.includes('down') ? 'notice warn' : 'notice plain'}>
      Nodes: {counts.join(', ')}. {howEventsTravel(paths)}
    </p>
  );
}

function howEventsTravel(paths: readonly (keyof typeof PATHS)[]): string {
  const polling = paths.filter((path) => path !== 'up').length;
  if (paths.length === 0) return '';
  if (polling === 0) return 'Events travel by Kafka.';
  if (paths.every((path) => path === 'off')) return 'Events travel by polling PostgreSQL: Kafka is not configured.';
  if (polling === paths.length) return 'Events travel by polling PostgreSQL: Kafka is down.';
  return `Events travel by polling PostgreSQL to and from ${plural(polling, 'node')} with no Kafka.`;
}

function Turns({ node: { id, turns, oldestTurns } }: { node: ClusterNode }): JSX.Element {
  return (
    <span class="row">
      {turns > 0 ? <a href={linkTo('tasks', { node: id })}>{plural(turns, 'turn')}</a> : 'none'}
      {oldestTurns.map((taskId) => (
        <TaskLink key={taskId} id={taskId} short />
      ))}
    </span>
  );
}
