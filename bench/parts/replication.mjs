import assert from 'node:assert/strict';
import { Client } from '../client.mjs';
import { cpuMs, median, now, quantile, repeated, sustain, together } from '../measure.mjs';

const STREAMS = 100;
const TICK_MS = 50;

/** 100 tasks that each emit 20 chunks a second, out of step with each other. `ended` gives every chunk's delay. */
async function startTicking(runner, watcher, count, leadMs) {
  const [startAt, delays] = [now() + leadMs, []];
  const streams = await together(STREAMS, async (stream) => {
    const { id } = await runner.send(`ticks ${count} ${startAt + (stream * TICK_MS) / STREAMS}`, {
      returnImmediately: true,
    });
    return watcher.watch(id, count, (text, index) => {
      const [number, emittedAt] = text.split(' ').map(Number);
      assert.equal(number, index);
      delays.push(now() - emittedAt);
    });
  });
  await Promise.all(streams.map(({ subscribed }) => subscribed));
  return { ended: Promise.all(streams.map(({ ended }) => ended)).then(() => delays) };
}

export async function latency(servers) {
  const measure = (warmUpTicks, leadMs) => async (a, b) => {
    const [runner, watcher] = [new Client(a), new Client(b)];
    await (
      await startTicking(runner, watcher, warmUpTicks, leadMs)
    ).ended;
    return repeated(async () => {
      const delays = await (await startTicking(runner, watcher, 40, leadMs)).ended;
      return { median: median(delays), p99: quantile(delays, 0.99) };
    });
  };
  // Python takes longer to subscribe 100 streams, and has no compiler to warm up.
  return {
    oursKafka: await servers.with('oursKafka', 2, measure(200, 1500)),
    python: await servers.with('python', 2, measure(2, 5000)),
  };
}

/** Microseconds of CPU for each event, and for each blocking send. */
export function costs(servers) {
  return servers.with('oursKafka', 3, async (a, b, c) => {
    const [runner, watcher] = [new Client(a), new Client(b)];
    const pids = {
      postgres: servers.postgres.process.pid,
      kafka: servers.kafka.broker.pid,
      runner: a.child.pid,
      watcher: b.child.pid,
      bystander: c.child.pid,
    };
    const costOf = async (countDone) => {
      const before = Object.values(pids).map(cpuMs);
      const count = await countDone();
      return Object.fromEntries(
        Object.entries(pids).map(([name, pid], at) => [name, ((cpuMs(pid) - before[at]) * 1000) / count]),
      );
    };
    const events = async (count) => {
      const { ended } = await startTicking(runner, watcher, count, 1500);
      return costOf(async () => (await ended).length);
    };
    const sends = () => costOf(async () => (await sustain(64, 3000, () => runner.echo())).durations.length);
    await events(200);
    const event = await repeated(() => events(80));
    await sends();
    return { event, send: await repeated(sends) };
  });
}
