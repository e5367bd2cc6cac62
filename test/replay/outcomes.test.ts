import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { revivedError, storedError } from '../../libs/runtime/src/journal/stored-error.js';
import { storedResult } from '../../libs/runtime/src/journal/stored-result.js';
import { runAcrossNodes } from '../support/runs.js';

const circular = {};
circular.self = circular;
const LOSSY = [
  [new Map([[1, 2]]), 'a Map'],
  [new Set([1]), 'a Set'],
  [new TypeError('x'), 'an Error'],
  [new Response('x'), 'a Response'],
  [new Headers({ a: 'b' }), 'a Headers'],
  [new ReadableStream(), 'a ReadableStream'],
  [Readable.from([]), 'a stream'],
  [Buffer.from('x'), 'bytes (Buffer)'],
  [new Uint8Array(1), 'bytes (Uint8Array)'],
  [new ArrayBuffer(1), 'an ArrayBuffer'],
  [new Blob(['x']), 'a Blob'],
  [Promise.resolve(), 'a Promise'],
  [/x/, 'a RegExp'],
  [1n, 'a BigInt'],
  [
    new (class {
      #cents = 5;
      get cents() {
        return this.#cents;
      }
    })(),
    'an instance whose fields are all private',
  ],
];

test.each(LOSSY)('a result that JSON would lose is refused with its path: %#', (value, kind) => {
  expect(() => storedResult('s', { items: [0, { 'the tags': value }] })).toThrow(
    `result.items[1]["the tags"] is ${kind}.`,
  );
});

test('any JSON value passes as it is, as do dates, classes and one object in two places', () => {
  const passes = (value) => void expect(storedResult('s', value)).toEqual(JSON.parse(JSON.stringify(value)));
  fc.assert(fc.property(fc.jsonValue(), passes), { seed: 1 });
  const shared = new (class Order {
    at = new Date(0);
  })();
  expect(storedResult('s', [shared, shared])).toEqual(Array(2).fill({ at: '1970-01-01T00:00:00.000Z' }));
  expect(() => storedResult('s', circular)).toThrow('result.self is a circular reference');
});

test('whatever is thrown is stored as JSON, and comes back as an Error', () => {
  const anything = fc.anything({
    withBigInt: true,
    withMap: true,
    withNullPrototype: true,
    withDate: true,
    withTypedArray: true,
  });
  const thrown = fc.oneof(
    anything,
    anything.map((cause) => Object.assign(new Error('x', { cause }), { detail: cause, circular })),
  );
  fc.assert(
    fc.property(thrown, (error) => {
      const stored = storedError(error);
      expect(JSON.stringify(JSON.parse(JSON.stringify(stored)))).toBe(JSON.stringify(stored));
      expect(revivedError(stored)).toBeInstanceOf(Error);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a step that returns a Map fails alike in every run, and so does one whose error has properties and a cause', async () => {
  const seen = [];
  await runAcrossNodes(2, async (ctx, _run, cutOff) => {
    const lossy = await ctx.step('index', () => ({ byId: new Map() })).catch(({ message }) => message);
    const cause = Object.assign(new RangeError('quota'), { code: 'EQUOTA' });
    const thrown = Object.assign(new Error('Slow down', { cause }), {
      statusCode: 429,
      retryAfter: 2,
      body: { retry: true },
    });
    const error = await ctx.step('call', () => Promise.reject(thrown)).catch((caught) => caught);
    seen.push([lossy, { ...error }, error.cause instanceof Error && { ...error.cause, message: error.cause.message }]);
    await ctx.step('long', cutOff);
  });
  const expected = [
    expect.stringContaining('step "index" cannot be stored as JSON: result.byId is a Map'),
    { name: 'Error', statusCode: 429, retryAfter: 2, body: { retry: true } },
    { name: 'RangeError', message: 'quota', code: 'EQUOTA' },
  ];
  expect(seen).toEqual([expected, expected]);
});
