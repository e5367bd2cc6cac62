import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { client, errorOf, message, stateOf } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { spawnNode } from '../support/nodes.js';
import { suiteScope } from '../support/scope.js';
import { CALLER_HEADERS, grpcFrame, rawGrpcCall } from '../support/stalled-readers.js';

const MIB = 1024 * 1024;
const scope = suiteScope();
let node;

beforeAll(async () => {
  node = await spawnNode(scope, await createDatabase(), {
    NODE_OPTIONS: '--max-old-space-size=256',
    A2A_BODY_TIMEOUT_MS: '3000',
  });
});

afterEach(async () => {
  expect(stateOf(await client(node).send('hello'))).toBe('COMPLETED');
});

/** The answer, which may come before the body has gone. */
async function post(path, write, headers) {
  const outgoing = request(node.url + path, {
    method: 'POST',
    agent: false,
    headers: { ...CALLER_HEADERS, 'content-type': 'application/json', connection: 'keep-alive', ...headers },
  });
  write(outgoing.on('error', () => {}));
  const [response] = await once(outgoing, 'response');
  const { error } = await json(response);
  outgoing.destroy();
  return `${response.statusCode} ${error.message}`;
}

const field = (number, bytes) =>
  Buffer.from(new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(bytes).finish());
const repeat = (bytes, times) => Buffer.alloc(bytes.length * times, bytes);

describe('a node with a 256 MB heap refuses, and goes on serving after', () => {
  describe.each([
    ['REST', '/message:send', (params) => params],
    ['JSON-RPC', '/', (params) => `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":${params}}`],
  ])('over %s', (_name, path, wrap) => {
    const withParts = (parts, id = 'm') => wrap(`{"message":{"messageId":"${id}","role":1,"parts":[${parts}]}}`);

    test.each([
      ['a body of 100 MiB', () => repeat(Buffer.from(' '), 100 * MIB), /^413 .*10485760 bytes/],
      ['2,000,000 values', () => withParts(`{"data":[${'0,'.repeat(2_000_000)}0]}`), /^413 .*200000 values/],
      [
        '5,000,000 open lists',
        () => withParts(`{"data":${'['.repeat(5_000_000)}${']'.repeat(5_000_000)}}`),
        /^413 .*200000 values/,
      ],
      ['300 levels', () => withParts(`{"data":${'['.repeat(300)}${']'.repeat(300)}}`), /nested deeper than 30/],
      ['10,000 parts', () => withParts(Array(10_000).fill('{"text":"a"}')), /more than 1000 parts/],
      ['an id of 2,560 characters', () => withParts('{"text":"a"}', 'x'.repeat(2560)), /longer than 256/],
    ])('%s', async (_what, body, refusal) => {
      expect(await post(path, (outgoing) => outgoing.end(body()))).toMatch(refusal);
    });

    test('a body with no length that goes past the limit', async () => {
      expect(await post(path, (outgoing) => outgoing.write(repeat(Buffer.from(' '), 100 * MIB)))).toMatch(/^413 /);
    });

    test("a body that does not arrive, and a stranger's without waiting for it", async () => {
      const begin = (outgoing) => outgoing.write('{');
      expect(await post(path, begin, { authorization: '', 'content-length': MIB })).toMatch(/^401 /);
      expect(await post(path, begin)).toMatch(/^408 .*A2A_BODY_TIMEOUT_MS/);
    });
  });

  describe('over gRPC', () => {
    const withData = (value) => field(2, field(5, field(4, value)));
    const nested = (depth) => (depth === 0 ? Buffer.alloc(0) : field(6, field(1, nested(depth - 1))));

    test.each([
      ['a message of 100 MiB', () => Buffer.alloc(100 * MIB), /10485760/],
      ['5,000,000 empty parts', () => field(2, repeat(field(5, Buffer.alloc(0)), 5_000_000)), /200000 values/],
      ['2,000,000 values', () => withData(field(6, repeat(field(1, Buffer.from([8, 0])), 2_000_000))), /200000 values/],
      ['300 levels', () => withData(nested(300)), /nested deeper than 30/],
    ])('%s', async (_what, bytes, refusal) => {
      expect((await errorOf(client(node, 'grpc').call('SendMessage', bytes()))).message).toMatch(refusal);
    });

    test('a message that does not arrive', async () => {
      const call = rawGrpcCall(scope, node, 'SendMessage');
      call.write(grpcFrame(100));
      const [headers] = await once(call, 'response');
      expect(headers).toMatchObject({
        'grpc-status': '4',
        'grpc-message': expect.stringContaining('A2A_BODY_TIMEOUT_MS'),
      });
    });
  });
});

test.each(['jsonrpc', 'grpc'])(
  'the same node takes the largest requests that it allows, over %s',
  async (transport) => {
    const caller = client(node, transport);
    for (const parts of [
      [{ text: ','.repeat(10 * MIB - 1000) }],
      [{ text: 'mirror' }, { data: Array(190_000).fill(0.5) }],
    ]) {
      const { task } = await caller.call('SendMessage', { message: message('', { parts }) });
      expect(JSON.stringify(task.artifacts[0].parts) === JSON.stringify(parts)).toBe(true);
    }
  },
);
