import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { readSettings, runChecks } from '@a2a/server';
import { loadAgentModule } from '../../apps/cli/src/agent-module.js';
import * as commands from '../../apps/cli/src/client/commands.js';
import { errorOf } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { KEYS } from '../support/keys.js';
import { baseSettings, embedNode, fixture, runCommand } from '../support/nodes.js';
import { suiteScope } from '../support/scope.js';

const scope = suiteScope();
let database, module, node;

beforeAll(async () => {
  database = await createDatabase();
  module = await loadAgentModule(fixture('named-agents.mjs'));
  node = await embedNode(scope, database, {}, module);
});
afterEach(() => vi.restoreAllMocks());

/** What a command prints as JSON. It runs in this process, which is far quicker than starting one. */
async function printed(command, options, ...args) {
  const log = vi.spyOn(console, 'log').mockImplementation(() => undefined);
  await commands[command](...args, { url: [node.url], key: KEYS.acmeAlice, json: true, ...options });
  return JSON.parse(log.mock.lastCall[0]);
}

test("--agent takes a name in the caller's tenant or an address, which needs no key for a card", async () => {
  const cardName = async (options) => (await printed('card', options)).name;
  expect(await cardName({ agent: 'support' })).toBe('Acme support');
  expect(await cardName({ agent: 'support', key: KEYS.alice })).toBe('Support');
  expect(await cardName({ agent: 'acme' })).toBe('Acme');
  expect(await cardName({ agent: 'beta.support', key: undefined })).toBe('Beta support');
});

test.each(['jsonrpc', 'rest', 'grpc'])('every command reaches a named agent over %s', async (transport) => {
  const options = { agent: 'support', transport, wait: true, limit: 10, context: transport };
  const { taskId } = (await printed('send', options, ['ask'])).statusUpdate;
  expect(await printed('tasks', options)).toMatchObject([{ id: taskId }]);
  expect(await printed('tasks', { ...options, agent: 'acme' })).toEqual([]);
  await printed('send', { ...options, task: taskId }, ['done']);
  expect(await printed('watch', options, taskId)).toMatchObject({
    task: { status: { state: 'TASK_STATE_COMPLETED' } },
  });
  const { task } = await printed('send', { ...options, wait: false }, ['ask']);
  expect(await printed('cancel', options, task.id)).toMatchObject({ status: { state: 'TASK_STATE_CANCELED' } });
});

test('with no default agent or an unknown one, the error names those that the caller may choose', async () => {
  for (const agent of [undefined, 'nobody']) {
    expect(await errorOf(printed('card', { agent, key: KEYS.alice }))).toMatchObject({
      exitCode: 4,
      message: expect.stringMatching(/404\. Choose one with --agent: support$/),
    });
  }
});

test('agents lists them, and is refused with a wrong key', async () => {
  const { code, output } = await runCommand(
    { A2A_URL: node.url, A2A_KEY: KEYS.acmeAlice },
    'agents',
    '--agent',
    'support',
  );
  expect([code, output.split('\n').map((line) => line.split(/ {2,}/).slice(0, 3))]).toEqual([
    0,
    [
      ['AGENT', 'PATH', 'CARD'],
      ['support', '/acme.support', 'Acme support'],
    ],
  ]);
  expect(await printed('agents', {})).toMatchObject([{ address: 'acme' }, { address: 'acme.support' }]);
  expect(await errorOf(printed('agents', { key: 'wrong' }))).toMatchObject({
    exitCode: 5,
    message: expect.stringContaining('not accepted'),
  });
});

test('doctor checks the card of each named agent', async () => {
  const settings = readSettings({}, baseSettings(database));
  const cardCheck = async (agents) => (await runChecks(settings, { agents }, {})).find(({ name }) => name === 'card');
  expect(await cardCheck(module.agents)).toMatchObject({
    result: 'ok',
    detail: expect.stringContaining('Support (/support)'),
  });
  expect(await cardCheck({ ...module.agents, sales: { card: { name: 'Sales' }, execute() {} } })).toMatchObject({
    result: 'failed',
    detail: 'The card of the agent sales lacks description, version',
  });
});
