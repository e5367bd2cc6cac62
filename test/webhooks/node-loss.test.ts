import { expect, test } from 'vitest';
import { assemble, client, outline } from '../support/client.js';
import { logOf } from '../support/database.js';
import { SHORT_LEASE, startPair } from '../support/pair.js';
import { startReceiver } from '../support/receiver.js';
import { testScope } from '../support/scope.js';

test('a receiver that fails, stalls and recovers while every node is killed gets each event in order, but for repeats', async () => {
  const { a, b, database, spawn } = await startPair({
    ...SHORT_LEASE,
    A2A_PUSH_RETRY_MS: '20',
    A2A_PUSH_TIMEOUT_MS: '60000',
  });
  const alive = { A: a, B: b };
  async function killDeliverer() {
    const [{ lease }] = await database.query('SELECT lease FROM a2a.push_configs');
    await alive[lease[0]].child.stop('SIGKILL');
    delete alive[lease[0]];
    if (Object.keys(alive).length === 0) await spawn('C');
    return 500;
  }
  const answers = [200, 500, 503, 200, 200, 500, killDeliverer, 200, killDeliverer, 500];
  const finished = {};
  const receiver = await startReceiver(testScope(), async () => {
    const answer = answers.shift() ?? 200;
    await finished.promise;
    return answer.call?.() ?? answer;
  });
  const { id } = await client(a).send('ask', {}, { taskPushNotificationConfig: { url: receiver.url } });
  finished.promise = client(b).send(`words ${Array.from({ length: 20_000 }, (_, index) => `${index},`).join(' ')}`, {
    taskId: id,
  });
  await receiver.accepted('COMPLETED');
  expect([answers, alive]).toEqual([[], {}]);

  const log = (await logOf(database, id)).filter(
    ({ task, statusUpdate, artifactUpdate }) => task ?? statusUpdate ?? artifactUpdate,
  );
  const withoutChunks = (events) => events.filter(({ artifactUpdate }) => !artifactUpdate);
  expect(withoutChunks(receiver.events())).toEqual(withoutChunks(log));
  expect(assemble(receiver.events())).toEqual(assemble(log));
  expect(outline(receiver.events()).at(-1)).toBe('COMPLETED');
  const firsts = receiver.requests.map((request) => parseInt(request.id.split(':')[1]));
  expect(firsts).toEqual(firsts.toSorted((x, y) => x - y));
  for (const { id: eventId, body } of receiver.requests)
    expect(body).toEqual(receiver.requests.find((request) => request.id === eventId).body);
});
