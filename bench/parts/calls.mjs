import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { Client, outputOf } from '../client.mjs';
import { median, repeated, steadyRate, timed } from '../measure.mjs';

/** A blocking send whose agent makes `count` calls at once. */
async function call(client, count) {
  const word = randomUUID();
  const task = await client.send(`call ${count} ${word}`, { agent: 'durable' });
  assert.equal(outputOf(task), Array.from({ length: count }, (_, at) => `${word}-${at}`).join(' '));
}

/** The median time of each kind of work. They take turns, so that a slow moment of the machine falls on all alike. */
async function interleaved(rounds, kinds) {
  const times = Object.fromEntries(Object.keys(kinds).map((kind) => [kind, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [kind, work] of Object.entries(kinds)) times[kind].push(await timed(work));
  }
  return Object.fromEntries(Object.entries(times).map(([kind, each]) => [kind, median(each)]));
}

export function calls(servers) {
  return servers.with('oursDurable', 1, async (node) => {
    const client = new Client(node);
    // First, because it also warms the node up for the rest.
    const rate = await steadyRate(64, { warmUpMs: 4000, runMs: 2000 }, () => call(client, 1));
    const lone = await repeated(() => interleaved(200, { send: () => client.echo(), call: () => call(client, 1) }));
    await call(client, 500);
    const fanOut = await repeated(() =>
      interleaved(3, { small: () => call(client, 50), large: () => call(client, 500) }),
    );
    return { rate, lone, fanOut };
  });
}
