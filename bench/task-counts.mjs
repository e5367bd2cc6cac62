// The API does not show whether a waiting turn's run has been dropped, so these read the table of tasks.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { now } from './measure.mjs';

const POLL_MS = 100;
const PATIENCE_MS = 120_000;

async function untilCount(servers, condition, expected) {
  for (const deadline = now() + PATIENCE_MS; ; await sleep(POLL_MS)) {
    const [{ count }] = await servers.query(`SELECT count(*)::int FROM a2a.tasks WHERE ${condition}`);
    if (count === expected) return;
    assert.ok(now() < deadline, `${count} tasks have ${condition}, and not ${expected}`);
  }
}

export const untilAsleep = (servers, count) => untilCount(servers, `duty = 'sleep'`, count);
export const untilAllEnded = (servers) => untilCount(servers, 'NOT finished', 0);
