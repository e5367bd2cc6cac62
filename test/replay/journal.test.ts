import { expect, test } from 'vitest';
import { Journal } from '../../libs/runtime/src/journal/journal.js';
import { OperationTable } from '../../libs/runtime/src/log/operation-table.js';

const recorded = (number, name, finishedAt, more) => ({
  number,
  name,
  occurrence: 1,
  scope: 0,
  begunAt: number,
  finishedAt,
  outcome: finishedAt && { value: name },
  ...more,
});
const journalOf = (...operations) => new Journal(new OperationTable(operations));

test('outcomes come in the order of their commits, and new work waits for the last of them', () => {
  const scope = journalOf(recorded(1, 'east', 20), recorded(2, 'west', 10)).open();
  scope.ask('east');
  const fresh = scope.ask('new');
  expect([scope.take(), scope.expected.name, scope.mayBegin(fresh)]).toEqual([undefined, 'west', false]);
  scope.ask('west');
  expect([scope.take().outcome.value, scope.mayBegin(fresh)]).toEqual(['west', false]);
  expect([scope.take().outcome.value, scope.mayBegin(fresh)]).toEqual(['east', true]);
  scope.add(fresh, { value: 1 });
  expect([fresh.number, scope.take().operation, scope.take()]).toEqual([3, fresh, undefined]);
});

test("a step that runs again has its own part of the journal, and its inner steps' paths begin with its own", () => {
  const journal = journalOf(recorded(1, 'outer'), recorded(2, 'inner', 5, { scope: 1 }));
  const outside = journal.open();
  expect(outside.ask('inner')).toMatchObject({ past: 'none', path: ['inner'] });
  const inside = journal.open(outside.ask('outer'));
  expect([inside.ask('inner'), inside.ask('inner')]).toMatchObject([
    { past: 'finished', path: ['outer', 'inner'] },
    { past: 'none', path: ['outer', 'inner', 2] },
  ]);
});

test('a step of the first format is found by its name in any scope, and is not missed if nobody asks', () => {
  const inherited = { scope: undefined, inherited: true };
  const journal = journalOf(recorded(1, 'skipped', 3, inherited), recorded(2, 'inner', 5, inherited));
  const outside = journal.open();
  expect(outside.isBehind).toBe(true);
  const inside = journal.open(outside.ask('outer'));
  expect([outside.expected, inside.ask('inner').path, inside.take().outcome.value]).toEqual([
    undefined,
    ['inner'],
    'inner',
  ]);
});
