import { beforeAll, expect, test } from 'vitest';
import { Child } from '@a2a/local';
import { assemble, client, stateOf, textOf } from '../support/client.js';
import { createDatabase, logOf } from '../support/database.js';
import { fixture, spawnNode } from '../support/nodes.js';
import { SHORT_LEASE } from '../support/pair.js';
import { testScope } from '../support/scope.js';
import { CLIENTS } from './clients.js';
import { install } from './install.js';

const INSTALL_TIMEOUT_MS = 600_000;

let folder;
beforeAll(async () => {
  folder = await install({ folder: 'python-server', build: CLIENTS.find(({ name }) => name === 'Python').build });
}, INSTALL_TIMEOUT_MS);

test('a task of the official Python server is asked, answered and finished across the kill of our node', async () => {
  const scope = testScope();
  const server = new Child('venv/bin/python', ['server.py'], { cwd: folder });
  scope.defer(() => server.stop('SIGKILL'));
  const [line, database] = await Promise.all([server.lineWith('Listening on'), createDatabase()]);
  const REMOTE_URL = line.split(' ').at(-1);
  const spawn = () => spawnNode(scope, database, { ...SHORT_LEASE, REMOTE_URL }, fixture('remote-agent.mjs'));
  const [a, b] = await Promise.all([spawn(), spawn()]);

  const asked = await client(b).send('Greet');
  expect([stateOf(asked), textOf(asked.status.message)]).toEqual(['INPUT_REQUIRED', 'Who?']);
  const watcher = await client(b).subscribe(asked.id);
  await client(a).start('Ada', { taskId: asked.id });
  await expect.poll(async () => textOf((await client(b).get(asked.id)).artifacts?.[0])).toBe('Hello, dear ');
  await a.child.stop('SIGKILL');
  await expect.poll(async () => (await logOf(database, asked.id)).some(({ run }) => run?.attempt === 2)).toBe(true);
  await fetch(`${REMOTE_URL}/release`, { method: 'POST' });

  expect(assemble(await watcher.rest())).toEqual({ text: 'Hello, dear Ada' });
  const done = await client(b).get(asked.id);
  expect(stateOf(done)).toBe('COMPLETED');
  expect(done.artifacts).toEqual([{ artifactId: 'text', parts: [{ text: 'Hello, dear Ada' }] }]);
  expect(done.history.map(textOf)).toEqual(['Greet', 'Who?', 'Ada', 'Greeting', 'Greeted']);
  const { taskId } = done.metadata['urn:a2a-cluster:remote'];
  expect(await (await fetch(`${REMOTE_URL}/received`)).json()).toEqual([
    { taskId, text: 'Greet' },
    { taskId, text: 'Ada' },
  ]);
});
