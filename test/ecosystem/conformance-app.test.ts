import { beforeAll, expect, test, vi } from 'vitest';
import { Child } from '@a2a/local';
import { client, stateOf, textOf, TRANSPORTS } from '../support/client.js';
import { suiteScope } from '../support/scope.js';

const scope = suiteScope();
let front, adminUrls;

beforeAll(async () => {
  const child = new Child(process.execPath, ['test/conformance/serve.mjs'], { env: process.env });
  scope.defer(() => child.stop('SIGTERM'));
  const url = await vi.waitUntil(() => /^http:.*/.exec(child.lines.at(-1))?.[0], { timeout: 60_000 });
  const { supportedInterfaces } = await (await fetch(`${url}/.well-known/agent-card.json`)).json();
  front = { url, grpcAddress: supportedInterfaces.find(({ protocolBinding }) => protocolBinding === 'GRPC').url };
  adminUrls = child.lines.flatMap((line) => /admin port at (\S+)/.exec(line)?.[1] ?? []);
});

async function sendsByNode() {
  const pages = await Promise.all(adminUrls.map(async (url) => (await fetch(`${url}/metrics`)).text()));
  return pages.map((page) => Number(/^a2a_requests_total{.*"SendMessage".*} (\d+)/m.exec(page)?.[1] ?? 0));
}

test.each(TRANSPORTS)('consecutive requests land on different nodes over %s', async (transport) => {
  const kit = client(front, transport, null);
  const before = await sendsByNode();
  const { id } = await kit.send('hello', { messageId: 'tck-input-required' });
  const done = await kit.send('hello', { messageId: 'tck-complete-task', taskId: id });
  expect([stateOf(done), textOf(done.status.message)]).toEqual(['COMPLETED', 'Hello from TCK']);
  expect(await sendsByNode()).toEqual(before.map((count) => count + 1));
});

test('a JSON-RPC request with no id is answered, as the 0.3 kit expects', async () => {
  const body = JSON.stringify({ jsonrpc: '2.0', method: 'tasks/get', params: { id: 'none' } });
  const response = await fetch(front.url, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
  expect(await response.json()).toMatchObject({ id: null, error: { code: -32001 } });
});
