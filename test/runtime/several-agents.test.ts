import { randomUUID } from 'node:crypto';
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { HostedAgent } from '@a2a/runtime';
import { AgentDirectory } from '../../libs/runtime/src/agent/agent-directory.js';
import { declaredAgents } from '../../libs/server/src/declared-agents.js';
import { client, collect, errorOf, message, outline, stateOf, textOf } from '../support/client.js';
import { deferred } from '../support/cues.js';
import { createDatabase } from '../support/database.js';
import { KEYS, OPERATOR_KEY } from '../support/keys.js';
import { CARD, embedNode } from '../support/nodes.js';
import { operator } from '../support/operator.js';
import { startReceiver } from '../support/receiver.js';
import { suiteScope } from '../support/scope.js';

const scope = suiteScope();
const cleanedUp = [];
let database, front, back, asked, allows;

/** It says who it is and which tasks it was shown, unless it is told to ask. */
const named = (name, more = {}) => ({
  card: { ...CARD, name },
  execute: (ctx) =>
    ctx.text === 'ask'
      ? ctx.requireInput()
      : ctx.artifact([name, ctx.tenant, ...ctx.referencedTasks.map(({ id }) => id)].filter(Boolean).join(' ')),
  ...more,
});

/** A caller at one address. */
function at(node, tenant, key = KEYS.alice) {
  const { call, stream } = client(node, 'rest', key);
  const ask = (operation, params) => call(operation, { tenant, ...params });
  return {
    call: ask,
    send: async (text, extra, configuration) =>
      (await ask('SendMessage', { message: message(text, extra), configuration })).task,
    stream: (text) => collect(stream('SendStreamingMessage', { tenant, message: message(text) })),
  };
}

const answerOf = (task) => textOf(task.artifacts[0]);
const cardAt = (node, address) => fetch(`${node.url}/${address}/.well-known/agent-card.json`);
const listAgents = (node, key) =>
  fetch(`${node.url}/agents`, { headers: key ? { authorization: `Bearer ${key}` } : {} });
const addressesFor = async (node, key) =>
  (await (await listAgents(node, key)).json()).agents.map(({ address }) => address);

beforeAll(async () => {
  const noted = (check, agent) => (asked.push(`${check} ${agent}`), allows(agent));
  const authorization = {
    checkCreate: (_caller, _operation, agent) => noted('create', agent),
    checkRead: (caller, task) => noted('read', task.agent) && task.owner === caller.id,
    checkWrite: (_caller, task) => noted('write', task.agent),
    checkContext: (_caller, context) => noted('context', context.agent) && false,
    listScope: (caller, _operation, agent) => noted('list', agent) && { owners: [caller.id] },
  };
  // A short lease makes the nodes look at the queue more often.
  const options = { authorization, operatorKey: OPERATOR_KEY, leaseMs: 2000 };
  database = await createDatabase();
  front = await embedNode(scope, database, named('Main'), {
    ...options,
    agents: { support: named('Support'), sales: named('Sales') },
    tenants: { acme: { agent: named('Acme'), agents: { support: named('AcmeSupport') } }, agents: named('Oddly') },
  });
  const billing = named('Billing', {
    extendedCard: { description: 'More on billing' },
    onCancel: (ctx) => cleanedUp.push(ctx.task.id),
  });
  const agents = { billing, ledger: named('Ledger', { cancelable: false }) };
  back = await embedNode(scope, database, {}, { ...options, agent: undefined, agents });
});

beforeEach(() => {
  asked = [];
  allows = () => true;
});

describe('the agents of one node', () => {
  test('each answers at its own address, has its own card, and keeps its tasks under its own key', async () => {
    const found = [];
    for (const address of ['', 'support', 'acme', 'acme.support']) {
      const task = await at(front, address, address.startsWith('acme') ? KEYS.acmeAlice : KEYS.alice).send('who');
      const [{ tenant }] = await database.query('SELECT tenant FROM a2a.tasks WHERE id = $1', [task.id]);
      found.push([answerOf(task), tenant]);
    }
    expect(found).toEqual([
      ['Main', ''],
      ['Support', '/support'],
      ['Acme acme', 'acme'],
      ['AcmeSupport acme', 'acme/support'],
    ]);
    expect(await (await cardAt(front, 'acme.support')).json()).toMatchObject({
      name: 'AcmeSupport',
      supportedInterfaces: [
        ...Array(3).fill({ tenant: 'acme.support' }),
        ...Array(2).fill({ url: `${front.url}/acme.support` }),
      ],
    });
    expect(await (await cardAt(front, 'agents')).json()).toMatchObject({ name: 'Oddly' });
  });

  test("an address that names nothing is refused, and so is an agent's key in the place of its address", async () => {
    for (const [tenant, key] of [
      ['nobody', KEYS.alice],
      ['/support', KEYS.alice],
      ['.support', KEYS.alice],
      ['acme.', KEYS.acmeAlice],
      ['acme.nobody', KEYS.acmeAlice],
      ['acme/support', KEYS.acmeAlice],
      ['support', KEYS.acmeAlice],
    ]) {
      expect(await errorOf(client(front, 'jsonrpc', key).call('ListTasks', { tenant })), tenant).toMatchObject({
        status: 403,
      });
    }
    expect(asked).toEqual([]);
  });

  test('the provider is told the agent, and a denial is logged with it', async () => {
    const sales = at(front, 'sales');
    const { id } = await sales.send('ask');
    await sales.call('ListTasks');
    await sales.call('CancelTask', { id });
    expect(asked).toEqual(['create sales', 'list sales', 'read sales', 'write sales']);
    allows = (agent) => agent !== 'sales';
    expect(await errorOf(sales.send('who'))).toMatchObject({ status: 403 });
    expect(front.logs.at(-1)).toMatchObject({ msg: 'Denied', caller: 'alice', tenant: '', agent: 'sales' });
  });

  test("a reference may name a task of another agent of the tenant, if the provider allows that agent's task", async () => {
    const { id } = await at(front, 'sales').send('who');
    const refer = (caller) => caller.send('who', { referenceTaskIds: [id] });
    asked = [];
    expect(answerOf(await refer(at(front, 'support')))).toBe(`Support ${id}`);
    expect(asked).toEqual(['create support', 'read sales']);
    expect(await errorOf(refer(at(front, 'acme.support', KEYS.acmeAlice)))).toMatchObject({ status: 404 });
    allows = (agent) => agent !== 'sales';
    expect(await errorOf(refer(at(front, 'support')))).toMatchObject({ status: 404 });
  });

  test('a message is a retry only at the agent that first had it', async () => {
    const messageId = randomUUID();
    const ids = [];
    for (const address of ['support', 'sales', 'support'])
      ids.push((await at(front, address).send('who', { messageId })).id);
    expect(ids[1]).not.toBe(ids[0]);
    expect(ids[2]).toBe(ids[0]);
  });

  test("a context has one owner across a tenant's agents, whoever made its id", async () => {
    for (const chosen of [randomUUID(), undefined]) {
      const { contextId } = await at(front, 'support').send('who', { contextId: chosen });
      for (const address of ['sales', '']) {
        expect(await errorOf(at(front, address, KEYS.bob).send('who', { contextId }))).toMatchObject({ status: 403 });
        expect(asked.at(-1)).toBe(`context ${address}`);
        expect(await at(front, address).send('who', { contextId })).toMatchObject({ contextId });
      }
    }
  });

  test('metrics name the agents that exist, and no address that a caller made up', async () => {
    await at(front, 'acme.support', KEYS.acmeAlice).call('ListTasks');
    await errorOf(at(front, 'made-up').call('GetExtendedAgentCard'));
    const page = await (await fetch(`${front.adminUrl}/metrics`)).text();
    expect(page).toContain('a2a_requests_total{agent="acme.support",operation="ListTasks",outcome="OK"} 1\n');
    expect(page).toContain('{agent="(unknown)",operation="GetExtendedAgentCard",outcome="PERMISSION_DENIED"} 1\n');
    expect(page).toContain('a2a_takeovers_total{agent="sales",outcome="resumed"} 0\n');
    expect(page).not.toContain('made-up');
  });

  test('the console shows and filters tasks by tenant and by agent', async () => {
    const context = randomUUID();
    await at(front, 'support').send('who', { contextId: context });
    await at(front, '').send('who', { contextId: context });
    await at(front, 'acme.support', KEYS.acmeAlice).send('who', { contextId: context });
    const search = async (filters) =>
      (await operator(front).get('tasks', { context, ...filters })).tasks
        .map((task) => `${task.tenant}:${task.agent}`)
        .sort();
    expect(await search({})).toEqual([':', ':support', 'acme:support']);
    expect(await search({ tenant: '' })).toEqual([':', ':support']);
    expect(await search({ agent: 'support' })).toEqual([':support', 'acme:support']);
    expect(await search({ tenant: '', agent: '' })).toEqual([':']);
  });
});

describe('an agent that only another node serves', () => {
  test('is found by the first request of a known caller, and its turns run there', async () => {
    const billing = at(front, 'billing');
    const question = await billing.send('ask');
    expect(answerOf(await billing.send('who', { taskId: question.id }))).toBe('Billing');
    expect(outline(await billing.stream('who'))).toEqual(['task SUBMITTED', 'WORKING', '=Billing', 'COMPLETED']);
    expect(await billing.call('ListTasks')).toMatchObject({ totalSize: 2 });
    expect(await billing.call('GetExtendedAgentCard')).toMatchObject({ description: 'More on billing' });
    expect((await (await cardAt(front, 'billing')).json()).supportedInterfaces[0]).toMatchObject({
      url: front.url,
      tenant: 'billing',
    });
  });

  test("holds up none of this node's own turns", async () => {
    await at(front, 'billing').send('who', {}, { returnImmediately: true });
    const { id } = await at(front, 'support').send('who');
    const [{ lines }] = await database.query('SELECT lines FROM a2a.task_events WHERE task_id = $1 AND first = 1', [
      id,
    ]);
    expect(lines).toContain('"run"');
  });

  test('is canceled as it has declared, by its caller or by an operator, and cleans up on its own node', async () => {
    const [first, second] = await Promise.all([at(front, 'billing').send('ask'), at(front, 'billing').send('ask')]);
    expect(stateOf(await at(front, 'billing').call('CancelTask', { id: first.id }))).toBe('CANCELED');
    expect(await operator(front).post(`tasks/${second.id}/cancel`)).toEqual({ state: 'TASK_STATE_CANCELED' });
    await expect.poll(() => cleanedUp.toSorted()).toEqual([first.id, second.id].sort());
    const { id } = await at(back, 'ledger').send('ask');
    expect(await errorOf(at(front, 'ledger').call('CancelTask', { id }))).toMatchObject({
      reason: 'TASK_NOT_CANCELABLE',
    });
  });

  test("has its webhooks delivered, with the provider's leave for that agent", async () => {
    const receiver = await startReceiver(scope);
    const billing = at(front, 'billing');
    const { id } = await billing.send('who', {}, { taskPushNotificationConfig: { id: 'hook', url: receiver.url } });
    await expect.poll(() => JSON.stringify(receiver.requests)).toContain('TASK_STATE_COMPLETED');
    expect(new Set(asked)).toEqual(new Set(['create billing', 'read billing']));
    expect(await billing.call('GetTaskPushNotificationConfig', { taskId: id, id: 'hook' })).toMatchObject({
      tenant: 'billing',
    });
  });

  test("is refused if it is a tenant's default agent", async () => {
    expect(await errorOf(at(back, '').send('who'))).toMatchObject({ fields: ['tenant'] });
    expect(await errorOf(at(back, 'acme', KEYS.acmeAlice).send('who'))).toMatchObject({ fields: ['tenant'] });
    expect(answerOf(await at(back, 'acme.support', KEYS.acmeAlice).send('who'))).toBe('AcmeSupport acme');
  });

  test('is forgotten after a day, until a node that serves it publishes it again', async () => {
    await database.query(`UPDATE a2a.agents SET published_at = now() - interval '25 hours' WHERE key = '/ledger'`);
    expect(await addressesFor(front, KEYS.alice)).not.toContain('ledger');
    expect((await cardAt(front, 'ledger')).status).toBe(404);
    await listAgents(back, KEYS.alice);
    expect(await addressesFor(front, KEYS.alice)).toContain('ledger');
  });
});

describe('GET /agents', () => {
  test("lists the agents of the caller's tenant that the provider lets the caller use, on any node", async () => {
    expect(await addressesFor(front, KEYS.alice)).toEqual(['', 'billing', 'ledger', 'sales', 'support']);
    expect(await (await listAgents(front, KEYS.acmeAlice)).json()).toMatchObject({
      agents: [
        { name: '', address: 'acme', card: { name: 'Acme' } },
        { name: 'support', address: 'acme.support', card: { name: 'AcmeSupport' } },
      ],
    });
    allows = (agent) => agent.startsWith('s') || 'yes';
    expect(await addressesFor(back, KEYS.alice)).toEqual(['sales', 'support']);
  });

  test('gives nothing without credentials, or when the provider fails', async () => {
    const anonymous = await listAgents(front);
    expect([anonymous.status, anonymous.headers.get('www-authenticate')]).toEqual([
      401,
      expect.stringContaining('Bearer'),
    ]);
    allows = (agent) => agent !== 'sales' || Promise.reject(new Error('down'));
    expect((await listAgents(front, KEYS.alice)).status).toBe(503);
  });
});

describe('the directory', () => {
  const features = { push: false, securitySchemes: {}, addresses: () => ({ url: '', grpcAddress: '' }) };
  const hosted = (tenant, agent) => new HostedAgent({ tenant, agent }, { executor: named('Any') }, features);
  const entry = (key) => ({ key, digest: key, profile: hosted('', '').profile, ageMs: 0 });

  test('answers all the misses that come during one read with a single further one', async () => {
    const reads = [];
    const list = () => reads[reads.push(deferred()) - 1].promise;
    const directory = new AgentDirectory([], { store: { list }, features });
    const early = directory.find('/new');
    await expect.poll(() => reads).toHaveLength(1);
    const late = Promise.all([directory.find('/new'), directory.find('/other')]);
    reads[0].resolve([]);
    await expect.poll(() => reads).toHaveLength(2);
    reads[1].resolve([entry('/new')]);
    expect([await early, ...(await late)]).toMatchObject([undefined, { name: 'new', isServedHere: false }, undefined]);
    expect(reads).toHaveLength(2);
  });

  test("neither publishes nor addresses an internal agent, and keeps a served tenant's address", async () => {
    const published = [];
    const store = {
      list: async () => [entry('/acme'), entry('/support')],
      publish: async (all) => published.push(...all),
    };
    const served = [hosted('acme', ''), hosted('', 'support'), hosted('', 'support~remote')];
    const directory = new AgentDirectory(served, { store, features });
    await directory.start();
    await directory.stop();
    expect(published.map(({ key }) => key)).toEqual(['/support']);
    expect(directory.addressed.map(({ key }) => key)).toEqual(['acme', '/support']);
    expect(directory.byKey('/support~remote')).toMatchObject({ address: undefined, isServedHere: true });
    expect(directory.byAddress('support~remote')).toBeUndefined();
  });
});

describe('start-up', () => {
  const agent = named('Any');

  test.each([
    [
      { agents: { acme: agent }, tenants: { acme: agent } },
      '"acme" is that of both the agent acme and the agent of tenant acme',
    ],
    [{ tenants: { 'a.b': agent, a: { agents: { b: agent } } } }, 'the agent of tenant a.b and the agent b of tenant a'],
    [{ agents: { a: agent }, tenants: { '': { agents: { a: agent } } } }, 'The address "a"'],
    ...['agents', 'tasks', 'v1', 'a.b', 'a~b', ''].map((name) => [
      { agents: { [name]: agent } },
      `"${name}" cannot name an agent`,
    ]),
    [{ agents: [agent] }, 'under its name'],
    [{ agents: {} }, 'There is no agent to serve'],
    [{ tenants: { acme: { agents: {} } } }, '"acme" has no agent'],
  ])('is refused, case %#', (options, cause) => {
    expect(() => declaredAgents(options)).toThrow(cause);
  });

  test('does not serve what an agent holds in a field of its own', () => {
    const tenants = { acme: { agent, agents: { support: agent } }, beta: { ...agent, agents: { hidden: agent } } };
    expect([...declaredAgents({ tenants }).keys()]).toEqual(['acme', 'acme/support', 'beta']);
  });
});
