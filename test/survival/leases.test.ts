import { expect, test } from 'vitest';
import { openDatabase } from '@a2a/postgres';
import { createDatabase } from '../support/database.js';
import { testScope } from '../support/scope.js';

/** Time is set in the rows, so that these tests wait for nothing. The lease lasts an hour. */
async function setUp() {
  const database = await createDatabase();
  const { duties, close } = await openDatabase({ url: database.url, nodeId: 'me', leaseMs: 3_600_000, poolSize: 1 });
  testScope().defer(close);
  const lease = (id, renewedMinutesAgo, steadyMinutes = 600) =>
    database.query(
      `INSERT INTO a2a.leases VALUES ($1, now() - $2 * interval '1 minute', now() - $3 * interval '1 minute', '1 hour')`,
      [id, renewedMinutesAgo, steadyMinutes],
    );
  const turn = async (holder, tenant = '') => {
    const insert = `INSERT INTO a2a.tasks (id, status_at, duty_since, version, hidden, tenant, owner, context_id, state, duty, lease)
      VALUES (gen_random_uuid(), now(), now(), 1, false, $2, 'alice', 'c', 'TASK_STATE_WORKING', 'turn', $1) RETURNING id`;
    return (await database.query(insert, [holder, tenant]))[0].id;
  };
  const claim = async (request) =>
    (await duties.claim({ lease: 'me', tenants: [''], room: 0, held: [], ...request }))
      .map(({ taskId }) => taskId)
      .sort();
  return { database, duties, lease, turn, claim };
}

test('a turn is claimed once its lease has run out or been ended, and not before', async () => {
  const { lease, turn, claim } = await setUp();
  await Promise.all([lease('me', 0), lease('alive', 59), lease('dead', 61)]);
  const [, ...lost] = [await turn('alive'), await turn('dead'), await turn('ended')];
  expect(await claim()).toEqual(lost.sort());
  expect(await claim({ held: lost })).toEqual([]);
});

test('a node claims only for tenants that it serves', async () => {
  const { lease, turn, claim } = await setUp();
  await lease('me', 0);
  const theirs = [await turn('dead', 'acme'), await turn(null, 'acme')];
  expect(await claim({ room: 5 })).toEqual([]);
  expect(await claim({ room: 5, tenants: ['acme'] })).toEqual(theirs.sort());
});

test('after an outage a node judges nobody until it has itself been back for half a lease', async () => {
  const { database, duties, lease, turn, claim } = await setUp();
  await Promise.all([lease('me', 90), lease('other', 90)]);
  const id = await turn('other');
  expect(await claim()).toEqual([]);
  await duties.renewLease('me', {});
  expect(await claim()).toEqual([]);
  await database.query(`UPDATE a2a.leases SET steady_since = steady_since - interval '31 minutes'`);
  await duties.renewLease('me', {});
  expect(await claim()).toEqual([id]);
});

test('queued turns are claimed oldest first, as far as there is room', async () => {
  const { lease, turn, claim } = await setUp();
  await lease('me', 0);
  const ids = [await turn(null), await turn(null), await turn(null)];
  expect(await claim({ room: 2 })).toEqual(ids.slice(0, 2).sort());
});

test('old receipts and leases are forgotten, and current ones kept', async () => {
  const { database, duties, lease } = await setUp();
  await Promise.all([lease('me', 0), lease('gone', 3000)]);
  await database.query(
    `INSERT INTO a2a.receipts VALUES ('old', gen_random_uuid(), now() - interval '1 hour'), ('new', gen_random_uuid(), now() + interval '1 hour')`,
  );
  await duties.forgetExpired();
  expect(
    await database.query(`SELECT id FROM a2a.leases UNION ALL SELECT encode(digest, 'escape') FROM a2a.receipts`),
  ).toEqual([{ id: 'me' }, { id: 'new' }]);
});
