import type { ClusterReply } from '@a2a/console';
import type { NodeReport, NodeSummary } from '@a2a/runtime';
import type { Wire } from '../api.js';

const HISTORY_MS = 120_000;

/** Between a node's last two reports. The lag is undefined if no record came. */
export interface Rates {
  readonly requests: number;
  readonly byKafka: number;
  readonly byPolling: number;
  readonly lagMs: number | undefined;
}

export interface ClusterNode extends Wire<NodeSummary> {
  readonly rates: Rates | undefined;
}

/** Rates are unknown until some node has reported twice. */
export interface Sample extends Partial<Rates> {
  readonly at: number;
  readonly running: number;
  readonly queued: number;
}

export interface Cluster extends Wire<ClusterReply> {
  readonly nodes: readonly ClusterNode[];
  readonly samples: readonly Sample[];
}

/** Nodes report totals. The page turns them into rates, and keeps those for its charts. */
export function withHistory(reply: Wire<ClusterReply>, before: Cluster | undefined, at: number): Cluster {
  const nodes = reply.nodes.map((node) => {
    const earlier = before?.nodes.find(({ id }) => id === node.id);
    return { ...node, rates: node.state === 'lost' ? undefined : ratesBetween(earlier, node) };
  });
  const running = sum(nodes.map(({ state, turns }) => (state === 'lost' ? 0 : turns)));
  const sample = { at, running, queued: reply.queuedTurns, ...totalOf(nodes.flatMap(({ rates }) => rates ?? [])) };
  const kept = before?.samples.filter((earlier) => earlier.at > at - HISTORY_MS) ?? [];
  return { ...reply, nodes, samples: [...kept, sample] };
}

function ratesBetween(earlier: ClusterNode | undefined, { report, seenAt }: Wire<NodeSummary>): Rates | undefined {
  const earlierReport = earlier?.report;
  if (!earlierReport || !report) return undefined;
  const seconds = (Date.parse(seenAt) - Date.parse(earlier.seenAt)) / 1000;
  if (seconds <= 0) return earlier.rates;
  const rate = (total: (of: NodeReport) => number): number => (total(report) - total(earlierReport)) / seconds;
  const lagCount = rate((of) => of.lagCount);
  return {
    requests: rate((of) => of.requests),
    byKafka: rate((of) => of.events.kafka),
    byPolling: rate((of) => of.events.log),
    lagMs: lagCount > 0 ? (rate((of) => of.lagSeconds) * 1000) / lagCount : undefined,
  };
}

/** The cluster's lag is that of its slowest node. */
function totalOf(all: readonly Rates[]): Rates | undefined {
  if (all.length === 0) return undefined;
  const lags = all.flatMap(({ lagMs }) => lagMs ?? []);
  return {
    requests: sum(all.map(({ requests }) => requests)),
    byKafka: sum(all.map(({ byKafka }) => byKafka)),
    byPolling: sum(all.map(({ byPolling }) => byPolling)),
    lagMs: lags.length > 0 ? Math.max(...lags) : undefined,
  };
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
