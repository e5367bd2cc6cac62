import { expect, test } from 'vitest';
import { client, stateOf, textOf } from '../support/client.js';
import { createDatabase, logOf } from '../support/database.js';
import { describeWithKafka, kafkaSettings } from '../support/kafka.js';
import { OPERATOR_KEY } from '../support/keys.js';
import { embedNode } from '../support/nodes.js';
import { operator } from '../support/operator.js';
import { SHORT_LEASE } from '../support/pair.js';
import { testScope } from '../support/scope.js';
import { openConsole, review, rowsOf, startConsolePair, textIn, timelineOf } from './browser.js';

const FIRST_HALF = 'Tidal turbines turn with the current, so their output can be forecast years ahead.';
const WHOLE = `${FIRST_HALF} Their cost lies in upkeep under water, which floating platforms now bring down.`;

const artifactsOf = (page) => textIn(page.getByRole('region', { name: 'Artifacts' }).getByRole('figure'));
const stateShown = (page) => textIn(page.getByRole('status'));

describeWithKafka('with Kafka', () => {
  test("B's page follows a task as it streams on A, and shows the takeover when A is killed", async () => {
    const { a, b, cues } = await startConsolePair({ ...kafkaSettings(), ...SHORT_LEASE });
    cues.hold('research', 'halfway-1', 'halfway-2');
    const { id } = await client(a).start('Report on tidal power', cues.extra);
    const page = await openConsole(b, `tasks/${id}`, { viewport: { width: 1280, height: 890 } });
    const begun = [
      'A: Message from the caller Report on tidal power',
      'A: Runs turn 1',
      'A: working',
      'A: Step started research',
    ];
    await expect.poll(() => timelineOf(page)).toEqual(begun);
    expect(await artifactsOf(page)).toBe('');

    cues.release('research');
    await expect.poll(() => artifactsOf(page)).toBe(`report ${FIRST_HALF}`);
    await review(page, 'task-streaming');

    await a.child.stop('SIGKILL');
    await page.getByText('Took over from').waitFor();
    expect(await stateShown(page)).toBe('working');
    cues.release('halfway-2');
    await expect.poll(() => stateShown(page)).toBe('completed');
    await expect
      .poll(() => timelineOf(page))
      .toEqual([
        ...begun,
        'A: Step finished research',
        'A: Step started write',
        `A: Wrote report ×14 ${FIRST_HALF}`,
        'A: Lost',
        'B: Took over from A',
        'B: Runs turn 1 attempt 2',
        'B: Emptied report',
        'B: Step started write',
        `B: Wrote report ×27 …${WHOLE.slice(-160)}`,
        'B: Step finished write',
        'B: completed',
      ]);
    expect(await artifactsOf(page)).toBe(`report ${WHOLE}`);
    await expect.poll(() => textIn(page.getByRole('columnheader'))).toMatch(/^Time A-\w+ lost B-\w+ live$/);
    await review(page, 'task-takeover');
    await page.setViewportSize({ width: 390, height: 800 });
    await review(page, 'task-narrow');
  });
});

test('a cancel asks first, stops the turn on the other node, tells the caller and is logged', async () => {
  const { a, b, cues } = await startConsolePair();
  cues.hold('hold');
  const { id } = await client(a).start('hold', cues.extra);
  const page = await openConsole(b, `tasks/${id}`);
  await page.getByRole('button', { name: 'Cancel task' }).click();
  await review(page, 'task-cancel');
  await page.getByRole('button', { name: 'Go back' }).click();
  expect(stateOf(await client(a).get(id))).toBe('WORKING');

  await page.getByRole('button', { name: 'Cancel task' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Cancel task' }).click();
  await expect.poll(async () => (await timelineOf(page)).at(-1)).toBe('B: canceled An operator canceled this task.');
  expect(await page.getByRole('button', { name: 'Cancel task' }).count()).toBe(0);
  expect(await cues.reached('aborted')).toMatchObject({ node: 'A', why: 'canceled' });
  expect(textOf((await client(a).get(id)).status.message)).toBe('An operator canceled this task.');
  expect(JSON.parse(await b.child.lineWith('An operator acted'))).toMatchObject({ action: 'cancel', taskId: id });
});

test('a message is in the lane of the node that received it, and its turn in that of the node that ran it', async () => {
  const { a, spawn } = await startConsolePair();
  const full = await spawn('C', { A2A_MAX_TURNS: '0' });
  const { id } = await client(a).send('ask');
  await client(full).send('this one', { taskId: id });
  const page = await openConsole(a, `tasks/${id}`);
  await expect
    .poll(() => timelineOf(page))
    .toEqual([
      'A: Message from the caller ask',
      'A: Runs turn 1',
      'A: input required Which?',
      'C: Message from the caller this one',
      'C: working',
      'C: Queued the turn no room to run it',
      expect.stringMatching(/^[AB]: Runs turn 2$/),
      expect.stringMatching(/^[AB]: Wrote .* this one$/),
      expect.stringMatching(/^[AB]: completed$/),
    ]);
});

test('a log of many pages is read whole, and its chunks make one row', async () => {
  const { a, b } = await startConsolePair();
  const words = Array.from({ length: 20_000 }, (_, index) => `${index},`);
  const { id } = await client(a).send(`words ${words.join(' ')}`);
  const firstPage = await operator(b).get(`tasks/${id}`);
  expect(firstPage.writes.flatMap(({ events }) => events).length).toBeLessThan(firstPage.task.version);

  const page = await openConsole(b, `tasks/${id}`);
  await expect.poll(async () => (await timelineOf(page)).at(-1)).toBe('A: completed');
  expect((await timelineOf(page)).filter((text) => text.includes('Wrote'))).toEqual([
    expect.stringContaining('×20,000'),
  ]);
  const artifacts = page.getByRole('region', { name: 'Artifacts' });
  await artifacts.getByRole('button', { name: /Show all/ }).click();
  expect(await artifacts.getByRole('figure').getByRole('paragraph').innerText()).toBe(words.join(''));
});

test('a long timeline holds still while the reader has scrolled up, and its earlier rows can be shown', async () => {
  const { a, b, cues } = await startConsolePair();
  cues.hold('chatter');
  const { id } = await client(a).start('chatter', cues.extra);
  const page = await openConsole(b, `tasks/${id}`);
  const last = async () => (await timelineOf(page)).at(-1);
  await expect.poll(last).toBe('A: working line 249');
  await page.getByRole('group', { name: 'Lanes' }).evaluate(
    (lanes) =>
      new Promise((resolve) => {
        lanes.addEventListener('scroll', () => resolve());
        lanes.scrollBy(0, -500);
      }),
  );
  const before = await timelineOf(page);
  cues.release('chatter');
  await expect.poll(() => stateShown(page)).toBe('completed');
  expect(await timelineOf(page)).toEqual(before);
  await page.getByRole('button', { name: 'There are newer rows' }).click();
  await expect.poll(last).toBe('A: completed');
  expect(await timelineOf(page)).toHaveLength(200);
  await page.getByRole('button', { name: /earlier rows/ }).click();
  await expect.poll(async () => (await timelineOf(page))[0]).toBe('A: Message from the caller chatter');
});

test("pods' long names are shown whole", async () => {
  const { b, cues, spawn } = await startConsolePair(SHORT_LEASE);
  const pod = await spawn('a2a-cluster-reporter-7d9f8b6c5d-x2x9z');
  cues.hold('research');
  const { id } = await client(pod).start('Report on pods', cues.extra);
  await cues.reached('research');
  await pod.child.stop('SIGKILL');
  const page = await openConsole(b, `tasks/${id}`);
  await page.getByText('Took over from').waitFor();
  const isCut = (cells) => cells.map((cell) => cell.scrollWidth > cell.clientWidth);
  expect(await page.locator('th, code.name', { hasText: 'x2x9z' }).evaluateAll(isCut)).toEqual([false, false]);
  await review(page, 'task-pods');
});

test('a parked turn is marked in the list, and its page names the step that was expected and the one asked for', async () => {
  const scope = testScope();
  const database = await createDatabase();
  const deploy = (first) => {
    const execute = (ctx) => ctx.step(first, () => {}).then(() => ctx.step('ship', () => new Promise(() => {})));
    return embedNode(scope, database, { resumable: true, execute }, { leaseMs: 2000, operatorKey: OPERATOR_KEY });
  };
  const before = await deploy('charge');
  const { id } = await client(before).start('go');
  await expect.poll(() => logOf(database, id)).toContainEqual({ step: expect.objectContaining({ name: 'ship' }) });
  await before.close();
  const page = await openConsole(await deploy('bill'), 'tasks');
  await page.getByText('parked', { exact: true }).waitFor();
  await page.getByTitle(id).click();
  await page.getByText(/The turn is parked.*expected step “charge”, but the agent asked for “bill”/).waitFor();
  await page.getByText('Parked the turn').first().waitFor();
  await review(page, 'task-parked');
});

test('a task whose log was pruned shows its messages and artifacts, and says why there is no timeline', async () => {
  const { a, b } = await startConsolePair({ A2A_LOG_RETENTION_MS: '100' });
  const { id } = await client(a).send('ask');
  await client(a).send('the answer', { taskId: id });
  await expect.poll(async () => (await operator(b).get(`tasks/${id}`)).task.pruned).toBe(true);
  const page = await openConsole(b, `tasks/${id}`);
  await page.getByText('were pruned').waitFor();
  expect(await textIn(page.getByRole('figure'))).toMatch(/^Caller ask Agent Which\? Caller the answer \S+ the answer$/);
  expect(await rowsOf(page, 'Timeline')).toEqual([]);
  await review(page, 'task-pruned');
});
