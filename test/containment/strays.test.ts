import { beforeAll, describe, expect, test } from 'vitest';
import { Child, whenListening } from '@a2a/local';
import { client, stateOf, textOf } from '../support/client.js';
import { startCues } from '../support/cues.js';
import { createDatabase } from '../support/database.js';
import { baseSettings, fixture, spawnNode } from '../support/nodes.js';
import { suiteScope, testScope } from '../support/scope.js';

async function embed(scope, database, extra) {
  const ports = { A2A_HTTP_PORT: '0', A2A_GRPC_PORT: '0', A2A_ADMIN_PORT: '0' };
  const env = { ...baseSettings(database), ...ports, ...extra };
  const child = new Child(process.execPath, [fixture('embedding-app.mjs')], { env });
  scope.defer(() => child.stop('SIGKILL'));
  return whenListening(child);
}

describe.each([
  ['under serve', (scope, database) => spawnNode(scope, database, {}, fixture('faulty-agent.mjs'))],
  ['in an application whose own handlers exit', (scope, database) => embed(scope, database, { OWN_HANDLERS: '1' })],
])('%s', (_name, start) => {
  const scope = suiteScope();
  let node, cues, neighbour;
  beforeAll(async () => {
    [node, cues] = await Promise.all([start(scope, await createDatabase()), startCues(scope)]);
    cues.hold('healthy', 'late');
    neighbour = client(node).send('healthy', cues.extra);
  });
  const logged = async (taskId, text) => {
    const lines = () => node.child.lines.filter((line) => line.includes(taskId) && line.includes(text));
    await expect.poll(lines).toHaveLength(1);
    return JSON.parse(lines()[0]);
  };

  test.each(['timer', 'timer-in-step', 'microtask', 'rejection', 'rejection-then-return', 'error-event', 'listener'])(
    'an uncaught error fails its own task, and is logged under its error id: %s',
    async (fault) => {
      const task = await client(node).send(fault);
      const { errorId, err } = await logged(task.id, 'The turn failed');
      expect([stateOf(task), textOf(task.status.message), err.message]).toEqual([
        'FAILED',
        `The agent failed. Error id: ${errorId}`,
        'boom',
      ]);
    },
  );

  test.each(['unreadable-throw', 'unreadable-stray'])('so does one that throws when it is read: %s', async (fault) => {
    const { id } = await client(node).send(fault);
    expect((await logged(id, 'The turn failed')).err.message).toContain('throws when it is read');
  });

  test('one from a listener on a cancel, or from onCancel, is only logged', async () => {
    const { id } = await client(node).start('listener-on-cancel', cues.extra);
    await cues.reached('listening');
    expect(stateOf(await client(node).cancel(id))).toBe('CANCELED');
    for (const text of ['after its turn ended', 'onCancel failed'])
      expect((await logged(id, text)).err.message).toBe('boom');
  });

  test('one after the turn has ended is only logged', async () => {
    const { id } = await client(node).send('late', cues.extra);
    cues.release('late');
    await logged(id, 'after its turn ended');
    expect(stateOf(await client(node).get(id))).toBe('COMPLETED');
  });

  test('the turn beside them completes in its first run', async () => {
    cues.release('healthy');
    expect([stateOf(await neighbour), cues.named('healthy').length]).toEqual(['COMPLETED', 1]);
  });
});

test.each([
  ['to its handler', { OWN_HANDLERS: '1' }, 7],
  ['to Node, which ends the process', {}, 1],
])("an application's own uncaught error still goes %s", async (_name, extra, code) => {
  const node = await embed(testScope(), await createDatabase(), extra);
  expect(stateOf(await client(node).send('timer'))).toBe('FAILED');
  node.child.signal('SIGUSR2');
  expect(await node.child.exited).toBe(code);
  expect(node.child.lines.join('\n')).toContain("The application's own fault");
});
