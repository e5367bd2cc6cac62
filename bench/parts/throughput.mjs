import { Client } from '../client.mjs';
import { median, now, repeated, steadyRate, sustain, together } from '../measure.mjs';

const WARM_UP_MS = 5000;
const RUN_MS = 3000;

async function eachOf(servers, kinds, measure) {
  const results = {};
  for (const kind of kinds) results[kind] = await servers.with(kind, 1, (node) => measure(new Client(node)));
  return results;
}

const rateOf = (callers, work, warmUpMs = WARM_UP_MS) => steadyRate(callers, { warmUpMs, runMs: RUN_MS }, work);

export async function sends(servers) {
  const over = (transport) => (client) => rateOf(64, () => client.echo(transport));
  return {
    ...(await eachOf(servers, ['ours', 'jsPostgres', 'jsMemory', 'python'], over('jsonrpc'))),
    rest: (await eachOf(servers, ['ours'], over('rest'))).ours,
    grpc: (await eachOf(servers, ['ours'], over('grpc'))).ours,
    // A new broker's own compiler competes for the cores at first.
    ...(await eachOf(servers, ['oursKafka'], (client) => rateOf(64, () => client.echo(), 3 * WARM_UP_MS))),
  };
}

export function lone(servers) {
  return eachOf(servers, ['ours', 'jsPostgres'], async (client) => {
    await sustain(16, WARM_UP_MS, () => client.echo());
    return repeated(async () => median((await sustain(1, 1000, () => client.echo())).durations));
  });
}

export async function chunks(servers) {
  const results = await eachOf(servers, ['ours', 'jsPostgres', 'jsMemory', 'python'], async (client) => {
    await sustain(16, 3000, () => client.streamChunks(20));
    return repeated(async () => 200 * (await sustain(16, 2000, () => client.streamChunks(200))).rate);
  });
  results.oursKafka = await servers.with('oursKafka', 2, async (a, b) => {
    const [runner, watcher] = [new Client(a), new Client(b)];
    return 200 * (await rateOf(16, () => watchedElsewhere(runner, watcher, 1)));
  });
  return results;
}

/** The task waits until its subscribers are there. That time counts. */
async function watchedElsewhere(runner, watcher, subscribers) {
  const { id } = await runner.send('ask');
  const streams = Array.from({ length: subscribers }, () => watcher.watch(id, 200));
  await Promise.all(streams.map(({ subscribed }) => subscribed));
  await Promise.all([
    runner.send('chunks 200', { taskId: id, returnImmediately: true }),
    ...streams.map(({ ended }) => ended),
  ]);
}

export function fanOut(servers) {
  return servers.with('oursKafka', 2, async (a, b) => {
    const [runner, watcher] = [new Client(a), new Client(b)];
    return 200_000 * (await rateOf(1, () => watchedElsewhere(runner, watcher, 1000), 1));
  });
}

export function longStream(servers) {
  return servers.with('ours', 1, async (node) => {
    const client = new Client(node);
    const walBytes = async () =>
      Number((await servers.query(`SELECT pg_current_wal_insert_lsn() - '0/0' AS at`))[0].at);
    const measure = async (count) => {
      const [walBefore, startedAt] = [await walBytes(), now()];
      await client.streamChunks(count);
      return { ms: now() - startedAt, walBytes: (await walBytes()) - walBefore };
    };
    await together(8, () => client.streamChunks(20_000));
    return { short: await repeated(() => measure(2000)), long: await repeated(() => measure(20_000)) };
  });
}
