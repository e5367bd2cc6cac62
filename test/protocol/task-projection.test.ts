import { expect, test } from 'vitest';
import { HISTORY_BUDGET_BYTES, TaskProjection } from '@a2a/protocol';

const said = (text) => ({ messageId: text.slice(0, 5), role: 'ROLE_USER', parts: [{ text }] });
const created = {
  task: { id: 't', contextId: 'c', status: { state: 'TASK_STATE_SUBMITTED' }, history: [said('first')] },
};
const update = (parts, append, labels = {}) => ({
  artifactUpdate: { artifact: { artifactId: 'a', parts, ...labels }, append },
});
function project(...events) {
  const projection = new TaskProjection();
  for (const event of [created, ...events]) projection.apply(event);
  return projection;
}

test.each([
  ['alike text parts become one', [{ text: 'a' }], [{ text: 'b' }, { text: 'c' }], [{ text: 'abc' }]],
  [
    'equal metadata is alike',
    [{ text: 'a', metadata: { n: [1] } }],
    [{ text: 'b', metadata: { n: [1] } }],
    [{ text: 'ab', metadata: { n: [1] } }],
  ],
  ['another media type stays apart', [{ text: 'a' }], [{ text: 'b', mediaType: 'text/html' }]],
  ['another file name stays apart', [{ text: 'a', filename: 'x' }], [{ text: 'b', filename: 'y' }]],
  ['other metadata stays apart', [{ text: 'a', metadata: { n: 1 } }], [{ text: 'b', metadata: { n: 2 } }]],
  ['data stays apart', [{ text: 'a' }], [{ data: null }, { text: 'b' }]],
])('when appended, %s', (_name, first, second, merged = [...first, ...second]) => {
  expect(project(update(first, false), update(second, true)).view().artifacts[0].parts).toEqual(merged);
});

test('an append keeps the labels that it does not give, and an update without append replaces all', () => {
  const events = [
    update([{ text: 'a' }], false, { name: 'n', metadata: { x: 1 } }),
    update([{ text: 'b' }], true, { metadata: { y: 2 } }),
  ];
  expect(project(...events).view().artifacts).toEqual([
    { artifactId: 'a', name: 'n', metadata: { x: 1, y: 2 }, parts: [{ text: 'ab' }] },
  ]);
  expect(project(...events, update([{ text: 'c' }], false)).view().artifacts).toEqual([
    { artifactId: 'a', parts: [{ text: 'c' }] },
  ]);
});

test('applying changes neither the events nor an earlier view', () => {
  const events = [update([{ text: 'a' }], false), update([{ text: 'b' }], true)];
  const copy = structuredClone([created, events]);
  const projection = project(events[0]);
  const before = projection.view();
  projection.apply(events[1]);
  projection.apply({ followUp: said('later') });
  expect([created, events]).toEqual(copy);
  expect(before).toMatchObject({ artifacts: [{ parts: [{ text: 'a' }] }], history: [said('first')] });
});

test('with no historyLength the oldest messages give way to the byte budget', () => {
  const large = ['a', 'b', 'c'].map((letter) => said(letter.repeat(HISTORY_BUDGET_BYTES * 0.4)));
  const projection = project(...large.map((followUp) => ({ followUp })));
  const ids = (view) => projection.view(view).history?.map(({ messageId }) => messageId);
  expect(ids({})).toEqual(['bbbbb', 'ccccc']);
  expect(ids({ historyLength: 10 })).toEqual(['first', 'aaaaa', 'bbbbb', 'ccccc']);
  expect(ids({ historyLength: 0 })).toBeUndefined();
});
