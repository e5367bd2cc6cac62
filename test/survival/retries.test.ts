import { randomUUID } from 'node:crypto';
import { beforeAll, beforeEach, expect, test } from 'vitest';
import { client, collect, errorOf, message, outline, textOf, TRANSPORTS } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { KEYS } from '../support/keys.js';
import { embedNode } from '../support/nodes.js';
import { suiteScope, testScope } from '../support/scope.js';
import { startProxy } from '../support/tcp-proxy.js';

const scope = suiteScope();
let database, nodes, a, b, runs, messageId;
const agent = {
  execute(ctx) {
    runs++;
    if (ctx.text === 'ask') return ctx.requireInput('Which?');
    return ctx.text === 'reply' ? ctx.reply(randomUUID()) : ctx.artifact(randomUUID());
  },
};

beforeAll(async () => {
  database = await createDatabase();
  nodes = await Promise.all([1, 2].map(() => embedNode(scope, database, agent)));
  [a, b] = nodes.map((node) => client(node));
});

beforeEach(() => {
  runs = 0;
  messageId = randomUUID();
});

test.each(['go', 'reply'])(
  'copies of "%s" that reach two nodes at once, on every transport, run once and get one answer',
  async (text) => {
    for (let round = 1; round <= 10; round++) {
      const sent = { message: message(text) };
      const answers = await Promise.all(
        nodes.flatMap((node) => TRANSPORTS.map((transport) => client(node, transport).call('SendMessage', sent))),
      );
      expect(answers).toEqual(Array(6).fill(answers[0]));
      expect(await collect(b.stream('SendStreamingMessage', sent))).toEqual([answers[0]]);
      expect(runs).toBe(round);
    }
  },
);

test('a copy of a follow-up runs nothing, whether it comes at once, at a later question or after the end', async () => {
  const { id: taskId, contextId } = await a.send('ask');
  await Promise.all([a, b].map((node) => node.send('ask', { taskId, messageId })));
  await b.send('ask', { taskId, contextId, messageId });
  const ended = await a.send('go', { taskId });
  expect(await b.send('ask', { taskId, messageId })).toEqual(ended);
  expect([runs, ended.history.map(textOf)]).toEqual([3, ['ask', 'Which?', 'ask', 'Which?', 'go']]);
});

test('a sender whose reply was lost gets it from another node', async () => {
  const proxy = await startProxy(testScope(), Number(new URL(nodes[0].url).port));
  void proxy.loseAnswerTo(messageId);
  expect(await errorOf(client({ url: `http://127.0.0.1:${proxy.port}` }).send('go', { messageId }))).toMatchObject({
    message: 'fetch failed',
  });
  expect(outline(await collect(b.sendStreaming('go', { messageId })))).toEqual(['task COMPLETED']);
  expect(runs).toBe(1);
});

test('the order of keys does not make a new message, but another content, context or caller does', async () => {
  await a.send('go', { messageId, metadata: { x: 1, y: 2 } });
  await a.send('go', { messageId, metadata: { y: 2, x: 1 } });
  expect(runs).toBe(1);
  await a.send('go', { messageId });
  await a.send('other', { messageId });
  await a.send('go', { messageId, contextId: 'other' });
  await client(nodes[0], 'rest', KEYS.bob).send('go', { messageId });
  expect(runs).toBe(5);
});

test('deduplicate: false runs every copy', async () => {
  const node = client(await embedNode(testScope(), database, agent, { deduplicate: false }));
  await node.send('go', { messageId });
  await node.send('go', { messageId });
  expect(runs).toBe(2);
});
