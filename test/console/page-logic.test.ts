import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TaskProjection } from '@a2a/protocol';
import { withHistory } from '../../apps/console/src/cluster/history.js';
import { recordAfter } from '../../apps/console/src/task/task-record.js';
import { withAttempts } from '../../apps/console/src/task/with-attempts.js';
import { keyIn, taskIdIn } from '../../apps/console/src/typed-input.js';

const time = (seconds) => new Date(seconds * 1000).toISOString();
const status = (state) => ({ statusUpdate: { status: { state: `TASK_STATE_${state}` } } });
const chunk = (text, artifactId = 'a', append = true) => ({
  artifactUpdate: { artifact: { artifactId, parts: [{ text }] }, append },
});
const OPENING = [
  { task: { id: 't', status: { state: 'TASK_STATE_SUBMITTED' }, history: [{ parts: [{ text: 'go' }] }] } },
  { turn: { number: 1 } },
  { run: { node: 'A', attempt: 1 } },
];

/** Each write is [node, second, ...events], and is read as a page of its own. */
function read(...writes) {
  let record;
  for (const [node, second, ...events] of writes)
    record = recordAfter(record, {
      writes: [{ first: (record?.version ?? 0) + 1, node, at: second && time(second), events }],
    });
  return record;
}

const outline = (rows) =>
  rows.map(({ node, title, count, runner }) => `${node} ${title}${count ? ` ×${count}` : ''} |${runner ?? ''}`);

test("however a log is cut into pages, the page builds the server's artifacts and the same timeline", () => {
  const event = fc.oneof(
    fc.tuple(fc.string(), fc.constantFrom('a', 'b'), fc.boolean()).map((fields) => chunk(...fields)),
    fc.constant(status('WORKING')),
  );
  fc.assert(
    fc.property(fc.array(fc.array(event, { minLength: 1 })), (pages) => {
      const events = [...OPENING, ...pages.flat()];
      const [paged, whole] = [read(...[OPENING, ...pages].map((page) => ['A', 1, ...page])), read(['A', 1, ...events])];
      const projection = new TaskProjection();
      for (const each of events) projection.apply(each);
      const { artifacts = [] } = projection.view();
      expect([...paged.artifacts.values()]).toEqual(artifacts);
      expect([paged.version, paged.story.rows]).toEqual([events.length, whole.story.rows]);
    }),
  );
});

test('a row says whether its artifact was only appended to, and keeps the name that an earlier chunk gave', () => {
  const named = { artifactUpdate: { artifact: { artifactId: 'a', name: 'Report', parts: [{ text: 'x' }] } } };
  const between = status('WORKING');
  const { story } = read([
    'A',
    1,
    ...OPENING,
    named,
    between,
    chunk('y'),
    chunk('z'),
    between,
    chunk('y'),
    chunk('new', 'a', false),
  ]);
  expect(
    story.rows
      .filter(({ kind }) => kind === 'artifact')
      .map(({ title, subject, parts }) => [title, subject, parts[0].text]),
  ).toEqual([
    ['Wrote', 'Report', 'x'],
    ['Appended to', 'Report', 'yz'],
    ['Wrote', 'a', 'new'],
  ]);
});

test('the bar follows the turn through a held state, a hand-over and a cancel on another node', () => {
  const { story } = read(
    ['A', 1, ...OPENING, { hold: {} }, status('AUTH_REQUIRED')],
    ['A', 2, { release: { reason: 'handover', node: 'A' } }],
    ['B', 3, { run: { node: 'B', attempt: 1 } }],
    ['C', 4, status('CANCELED')],
  );
  expect([...outline(story.rows), story.runner]).toEqual([
    'A Message from the caller |',
    'A Runs turn 1 |A',
    'A auth required |A',
    'A Handed the turn over |A',
    'B Runs turn 1 |B',
    'C canceled |B',
    undefined,
  ]);
});

test("rows of the first schema, which name no node, go in their run's lane", () => {
  const { story } = read(
    [null, null, ...OPENING],
    [null, null, status('INPUT_REQUIRED')],
    [null, null, status('CANCELED')],
  );
  expect(story.rows.map(({ node }) => node)).toEqual(['A', 'A', 'A', '']);
});

test('webhook attempts take their place in time, and only unbroken successes share a row', () => {
  const { story } = read(
    ['A', 1, ...OPENING],
    ['A', 2, chunk('x')],
    ['A', 5, chunk('y')],
    ['A', 9, status('COMPLETED')],
  );
  const attempts = [
    [3, 'A', 'accepted'],
    [4, 'B', 'accepted'],
    [5, 'A', 'accepted'],
    [6, 'A', 'failed'],
    [7, 'A', 'accepted'],
    [9, 'A', 'accepted'],
  ].map(([second, node, outcome]) => ({ at: time(second), node, outcome, configId: 'c' }));
  expect(outline(withAttempts(story, attempts)).slice(2)).toEqual([
    'A Appended to ×2 |A',
    'A Webhook accepted ×2 |A',
    'B Webhook accepted |A',
    'A Webhook failed |A',
    'A Webhook accepted |A',
    'A completed |A',
    'A Webhook accepted |',
  ]);
});

test("rates are by each node's own reports, leave out lost nodes, and are kept for two minutes", () => {
  const node = (id, second, requests, lagSeconds, state = 'live') => ({
    ...{ id, state, turns: 1, seenAt: time(second) },
    report: { requests, lagSeconds, lagCount: requests, events: { kafka: requests * 3, log: 0 } },
  });
  const poll = (before, second, ...nodes) => withHistory({ nodes, queuedTurns: 0 }, before, second * 1000);
  const first = poll(undefined, 0, node('A', 0, 100, 1), node('B', 0, 0, 0));
  const second = poll(first, 1, node('A', 2, 120, 2), node('B', 1, 5, 0.5), node('C', 1, 999, 9));
  const third = poll(second, 120, node('A', 2, 120, 2), node('B', 1, 5, 0.5, 'lost'));
  expect(first.samples).toEqual([{ at: 0, running: 2, queued: 0 }]);
  expect(third.samples).toMatchObject([
    { running: 3, requests: 15, byKafka: 45, lagMs: 100 },
    { running: 1, requests: 10, byKafka: 30, lagMs: 50 },
  ]);
});

test('a pasted id or key is read, and an ambiguous one is not', () => {
  const [id, other] = ['01a2ce8e-f838-7368-9f52-a760f60304fc', '01a2ce8e-f838-7368-9f52-ab51be26e35a'];
  for (const typed of [`\u00a0${id}\r\n`, `task ${id}`, `${id}:4-9`, `https://node/console/#/tasks/${id}`])
    expect(taskIdIn(typed)).toBe(id);
  for (const typed of [`${id} ${other}`, `${id}0`, '']) expect(taskIdIn(typed)).toBeUndefined();
  expect(['\ufeffkey\r\n', 'bearer key', 'two words', '“key”'].map(keyIn)).toEqual([
    'key',
    'key',
    undefined,
    undefined,
  ]);
});
