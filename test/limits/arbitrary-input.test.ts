import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { A2AService } from '@a2a/protocol';
import { client, message, TRANSPORTS } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { spawnNode } from '../support/nodes.js';
import { SINK } from '../support/receiver.js';
import { requestFor } from '../support/requests.js';
import { suiteScope } from '../support/scope.js';
import { CALLER_HEADERS } from '../support/stalled-readers.js';

const RUNS = {
  seed: Number(process.env.PROPERTY_SEED ?? 20_261_231),
  numRuns: Number(process.env.PROPERTY_RUNS ?? 60),
};
const scope = suiteScope();
let node, taskId;

beforeAll(async () => {
  node = await spawnNode(scope, await createDatabase());
  ({ id: taskId } = await client(node).send('ask'));
});

const validText = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom(
    '',
    '\0',
    '\ufeffa',
    '\r\n',
    '\\',
    '"',
    '{}',
    'NULL',
    '__proto__',
    'constructor',
    'toJSON',
    '$typeName',
  ),
);
const anyText = fc.oneof(
  validText,
  fc.constantFrom(
    '\ud800',
    '0001-01-01T00:00:00Z',
    '9999-12-31T23:59:59.999999999Z',
    'TASK_STATE_UNSPECIFIED',
    'NaN',
    '2147483648',
  ),
);
const jsonOf = (text) =>
  fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constant(null),
      fc.boolean(),
      fc.integer(),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      text,
      fc.array(tie('value'), { maxLength: 3 }),
      tie('object'),
    ),
    object: fc.array(fc.tuple(text, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
  }));
const anyJson = jsonOf(anyText).value;

/** Mostly the right shape, so that it gets past the first check. A URL is never arbitrary: the node would look it up. */
function shapedLike(desc, valid = {}) {
  const fields = desc.fields.map((field) => {
    if (field.name === 'url') return [field.jsonName, fc.constantFrom(SINK, '', 'x', 7)];
    const isOurs = field.message?.typeName.startsWith('lf.');
    const one = isOurs
      ? shapedLike(field.message, valid[field.jsonName])
      : field.message
        ? anyJson
        : fc.oneof(anyText, fc.nat(12), fc.boolean());
    const usual = fc.constant(valid[field.jsonName]);
    const choices = [
      { arbitrary: usual, weight: 8 },
      { arbitrary: field.fieldKind === 'list' ? fc.array(one, { maxLength: 2 }) : one, weight: 3 },
      { arbitrary: anyJson, weight: 1 },
    ];
    return [field.jsonName, fc.oneof(...choices)];
  });
  return fc.record(Object.fromEntries(fields));
}

function expectNoFault(error) {
  if (error) expect(error.reason, error.message).toMatch(/^(?!INTERNAL|UNAVAILABLE)[A-Z_]+$/);
}

describe.each(A2AService.methods.map((method) => [method.name, method]))('%s', (operation, { input }) => {
  test('answers arbitrary JSON and arbitrary bytes with a result or a named error', async () => {
    const attempt = (transport, params) =>
      client(node, transport)
        .call(operation, params)
        .then(
          () => undefined,
          (error) => error,
        );
    const requests = fc.oneof(
      { arbitrary: shapedLike(input, requestFor(operation, taskId)), weight: 4 },
      { arbitrary: anyJson, weight: 1 },
    );
    await fc.assert(
      fc.asyncProperty(requests, fc.uint8Array(), async (params, bytes) => {
        expectNoFault(await attempt('jsonrpc', params));
        expectNoFault(await attempt('grpc', Buffer.from(bytes)));
        // These become parts of a path, which can only be text.
        const inPath = ['tenant', 'id', 'taskId']
          .filter((name) => params?.[name] !== undefined)
          .map((name) => [
            name,
            JSON.stringify(params[name]) === JSON.stringify(taskId) ? taskId : `x${JSON.stringify(params[name])}`,
          ]);
        expectNoFault(
          await attempt('rest', { ...(typeof params === 'object' && params), ...Object.fromEntries(inPath) }),
        );
      }),
      RUNS,
    );
  });
});

test('every path answers an arbitrary body without a 500', async () => {
  const paths = fc.constantFrom(
    '/',
    '/message:send',
    '/message:stream',
    '/tasks/x:cancel',
    '/tasks/x:subscribe',
    '/tasks/x/pushNotificationConfigs',
    '/x/y',
  );
  const bodies = fc.oneof(
    anyJson.map((value) => JSON.stringify(value)),
    fc.uint8Array(),
  );
  await fc.assert(
    fc.asyncProperty(paths, bodies, async (path, body) => {
      const response = await fetch(node.url + path, {
        method: 'POST',
        body,
        headers: { ...CALLER_HEADERS, 'content-type': 'application/json' },
      });
      const { error } = await response.json();
      expect(error.code === -32603 || error.code >= 500).toBe(false);
    }),
    { ...RUNS, numRuns: RUNS.numRuns * 4 },
  );
});

test('any valid text or data comes back unchanged, whichever transports carry it in and out', async () => {
  const { value, object } = jsonOf(validText);
  const transport = fc.constantFrom(...TRANSPORTS);
  const plain = (json) => JSON.stringify(json);
  await fc.assert(
    fc.asyncProperty(validText, value, object, transport, transport, async (text, data, metadata, into, outOf) => {
      const parts = [{ text: 'mirror ' }, { text }, { data, metadata }];
      const { task } = await client(node, into).call('SendMessage', { message: message('', { parts }) });
      const stored = await client(node, outOf).get(task.id);
      expect([plain(stored.history[0].parts), plain(stored.artifacts[0].parts)]).toEqual([plain(parts), plain(parts)]);
    }),
    { ...RUNS, numRuns: RUNS.numRuns * 4 },
  );
});

test('the node has logged no fault of its own', () => {
  expect(node.child.lines.filter((line) => line.includes('"level":50'))).toEqual([]);
});
