import type { HostedAgent } from '../agent/hosted-agent.js';
import { failureEntry, type LogEntry, releaseEntry } from '../log/log-entry.js';
import type { Claim } from '../ports/duty-store.js';
import type { Metrics } from '../ports/metrics.js';
import type { HostServices, TurnHost } from '../turns/turn-host.js';
import { TurnPlan, withNotes } from '../turns/turn-plan.js';

export interface TakeoverServices extends HostServices {
  readonly host: TurnHost;
  readonly maxAttempts: number;
  readonly metrics: Metrics;
}

/** Does what is owed to a task that this node has claimed: runs its turn, queues it, fails it or cleans up. */
export async function takeOver(claim: Claim, agent: HostedAgent, services: TakeoverServices): Promise<void> {
  if (claim.duty === 'turn') return takeOverTurn(claim, agent, services);
  const { taskId, cleanupAttempts } = claim;
  if (cleanupAttempts <= services.maxAttempts) {
    void services.host.cleanUp(taskId, agent);
    return;
  }
  services.log.error({ taskId }, `onCancel is given up: ${services.maxAttempts} nodes were lost while running it`);
  await services.duties.finishCleanup(taskId);
}

async function takeOverTurn({ taskId, version }: Claim, agent: HostedAgent, services: TakeoverServices): Promise<void> {
  const { store, commits, host, nodeId, maxAttempts } = services;
  const log = withNotes(await store.readWithNotes(taskId));
  const plan = new TurnPlan(log);
  // Someone has written since the claim. If the turn is still owed, it is claimed again.
  if (plan.version !== version) return;

  const lost = plan.openRun;
  const released: LogEntry[] = lost ? [releaseEntry('lost', lost.node)] : [];
  const attempt = plan.attempt + released.length;
  const terms = { expectedVersion: version, expectedLease: nodeId };
  const refusal = whyNotAgain(plan, agent, attempt, maxAttempts);
  if (lost) {
    services.log.warn({ taskId, lostNode: lost.node, runsAgain: !refusal }, 'Taking over the turn of a lost node');
    services.metrics.takeover(refusal ? 'failed' : 'resumed');
  }

  if (refusal) {
    await commits.append(taskId, { ...terms, entries: [...released, failureEntry(plan.ids, refusal)] });
  } else if (host.room > 0) {
    await host.start({ taskId, agent, log, attempt, hidden: false, draft: { ...terms, entries: released } });
  } else {
    await commits.append(taskId, { ...terms, entries: lost ? released : [releaseEntry('handover', nodeId)] });
  }
}

function whyNotAgain(plan: TurnPlan, agent: HostedAgent, attempt: number, maxAttempts: number): string | undefined {
  if (!plan.hasRun) return undefined;
  if (!agent.resumable || plan.openRun?.resumable === false) {
    return 'The node that ran this task was lost. Its work was not repeated, and may be partly done.';
  }
  return attempt > maxAttempts ? `The node that ran this task was lost on each of ${attempt - 1} attempts.` : undefined;
}
