import { setTimeout as pause } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { stateOf } from '../support/client.js';
import { deferred } from '../support/cues.js';
import { clientOf, said, startDesk } from '../support/desk.js';
import { KEYS } from '../support/keys.js';
import { suiteScope, testScope } from '../support/scope.js';

const agents = {
  context: { limits: { perContext: 1 } },
  caller: { limits: { perCaller: 2 } },
  total: { limits: { total: 3 } },
};
const scope = suiteScope();
let desk;
beforeAll(async () => void (desk = await startDesk(scope, { nodes: 2, agents })));

test.each([
  ['context', ({ task }) => task.contextId, 1],
  ['caller', ({ caller }) => caller.id, 2],
  ['total', () => 'all', 3],
])('the limit of a %s holds across nodes, and is used in full', async (agent, groupOf, limit) => {
  const [running, peaks, full] = [{}, {}, {}];
  const text = desk.script(async (ctx) => {
    const group = groupOf(ctx);
    running[group] = (running[group] ?? 0) + 1;
    peaks[group] = Math.max(peaks[group] ?? 0, running[group]);
    full[group] ??= deferred();
    if (running[group] === limit) full[group].resolve();
    await full[group].promise.then(() => pause(3));
    running[group]--;
  });
  const sends = ['alice', 'bob'].flatMap((name) =>
    Array.from({ length: 12 }, (_, n) =>
      clientOf(desk.nodes[n % 2], agent, KEYS[name]).send(text, { contextId: `${agent} ${name} ${n % 3}` }),
    ),
  );
  expect(new Set((await Promise.all(sends)).map(stateOf))).toEqual(new Set(['COMPLETED']));
  expect(new Set(Object.values(peaks))).toEqual(new Set([limit]));
});

test('a full context runs its turns in order of arrival, and holds up no other context or agent', async () => {
  const [order, release] = [[], deferred()];
  const text = desk.script((ctx) => release.promise.then(() => order.push(Number(ctx.text.split(' ')[1]))));
  for (let n = 0; n < 20; n++)
    await clientOf(desk.nodes[n % 2], 'context').start(`${text} ${n}`, { contextId: 'busy' });
  const quick = desk.script((ctx) => ctx.reply('quick'));
  expect(said(await clientOf(desk.nodes[0], 'context').send(quick))).toBe('COMPLETED quick');
  expect(await desk.alice.send(quick)).toBeUndefined();
  release.resolve();
  await expect.poll(() => order).toEqual([...Array(20).keys()]);
});

test('a waiting turn does not count, and when it wakes it waits for its place ahead of later turns', async () => {
  const [order, release] = [[], deferred()];
  const sender = clientOf(desk.nodes[0], 'context');
  const start = (execute) => sender.start(desk.script(execute), { contextId: 'shared' });
  const asking = await start((ctx) => ctx.ask('q', '?').then(() => order.push('answered')));
  await desk.asleep(asking.id);
  await start(() => (order.push('began'), release.promise.then(() => order.push('ended'))));
  await expect.poll(() => order).toEqual(['began']);
  await start(() => order.push('later'));
  await sender.start('yes', { taskId: asking.id });
  release.resolve();
  await expect.poll(() => order).toEqual(['began', 'ended', 'answered', 'later']);
});

test('a parked turn gives up its place, and waits for one when it is tried again', async () => {
  const own = await startDesk(testScope(), { main: { limits: { total: 1 } } });
  const [order, release] = [[], deferred()];
  const asking = (ctx) => ctx.ask('q', '?').then(() => order.push('healed'));
  let execute = asking;
  const { id } = await own.alice.send(own.script((ctx) => execute(ctx)));
  await own.asleep(id);
  execute = () => undefined;
  await own.alice.start('yes', { taskId: id });
  await expect.poll(async () => (await own.rowOf(id)).duty).toBe('wait');
  execute = asking;
  await own.alice.start(own.script(() => (order.push('began'), release.promise.then(() => order.push('ended')))));
  await expect.poll(() => order).toEqual(['began']);
  await own.database.query('UPDATE a2a.tasks SET wake_at = now() WHERE id = $1', [id]);
  await expect.poll(() => own.rowOf(id)).toMatchObject({ duty: 'turn', lease: null });
  release.resolve();
  await expect.poll(() => order).toEqual(['began', 'ended', 'healed']);
});

test.each([
  [{ perContext: 0 }, 'limits.perContext must be a whole number of at least 1'],
  [{ perUser: 1 }, 'cannot have "perUser"'],
  [1, 'must be an object'],
])('limits of %j stop the start', async (limits, cause) => {
  await expect(startDesk(testScope(), { main: { limits } })).rejects.toThrow(cause);
});
