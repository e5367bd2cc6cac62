import { startCues } from './cues.js';
import { createDatabase } from './database.js';
import { fixture, spawnNode } from './nodes.js';
import { testScope } from './scope.js';

export const RESUMABLE = fixture('resumable-agent.mjs');
export const SHORT_LEASE = { A2A_LEASE_MS: '2000' };

/** Node processes A and B on a database of their own, and cues to hold their agent by. */
export async function startPair(settings, agent) {
  const scope = testScope();
  const database = await createDatabase();
  await database.query('CREATE TABLE bills (task text PRIMARY KEY, node text)');
  const spawn = (A2A_NODE_ID, extra) => spawnNode(scope, database, { ...settings, ...extra, A2A_NODE_ID }, agent);
  const [a, b, cues] = await Promise.all([spawn('A'), spawn('B'), startCues(scope)]);
  return { a, b, cues, database, spawn };
}
