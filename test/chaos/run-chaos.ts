import { setTimeout as sleep } from 'node:timers/promises';
import { query } from '../support/query.mjs';
import { CLI } from '../support/nodes.js';
import { seeded } from '../support/random.js';
import { Scope } from '../support/scope.js';
import { startChaosCluster } from './chaos-cluster.js';
import { check } from './checker.js';
import { Conversation } from './conversation.js';

const CLIENTS = 30;
const MAX_TASKS = 200_000;
const CLEANUP_POLLS = 150;

/**
 * Keeps clients busy for as long as `disturb` runs, then checks all that they saw.
 * The seed fixes what is asked for and which faults come; how they interleave is up to the machine.
 */
export async function runUnderLoad({ seed, cli = CLI, leaseMs = 2000, cancels = true }, disturb) {
  const scope = new Scope();
  try {
    const cluster = await startChaosCluster(scope, { cli, leaseMs });
    const conversations = [];
    let [begun, isDisturbing] = [0, true];
    const keepBusy = async () => {
      while (isDisturbing && begun < MAX_TASKS) {
        const index = begun++;
        conversations.push(
          await new Conversation(cluster.nodes, seeded(seed * MAX_TASKS + index), `context-${index}`, cancels).run(),
        );
      }
    };
    const startedAt = Date.now();
    const clients = Promise.all(Array.from({ length: CLIENTS }, keepBusy));
    await disturb(cluster, () => conversations.length).finally(() => (isDisturbing = false));
    await clients;
    const owed = () => query(cluster.postgres.url(), 'SELECT id FROM a2a.tasks WHERE duty IS NOT NULL');
    for (let polls = 0; polls < CLEANUP_POLLS && (await owed()).length > 0; polls++) await sleep(100);
    const { violations, figures } = await check(cluster, conversations);
    return { violations, figures: { ...figures, seconds: Math.round((Date.now() - startedAt) / 1000) } };
  } finally {
    await scope.close();
  }
}
