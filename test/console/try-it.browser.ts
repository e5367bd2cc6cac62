import { expect, test } from 'vitest';
import { client, errorOf, message, textOf } from '../support/client.js';
import { KEYS, OPERATOR_KEY } from '../support/keys.js';
import { fixture } from '../support/nodes.js';
import { operator } from '../support/operator.js';
import { openConsole, review, startConsoleNode, startConsolePair, textIn } from './browser.js';

const lastReply = (page) => textIn(page.getByRole('log').locator('> :last-child'));

async function say(page, text, key) {
  if (key) await page.getByLabel("Caller's key").fill(key);
  await page.getByLabel('Message', { exact: true }).fill(text);
  await page.keyboard.press('Enter');
}

test("a conversation makes the typed caller's own tasks, answers a question, and is still there after a look at the timeline", async () => {
  const { a, b } = await startConsolePair();
  const page = await openConsole(b, 'try');
  await page.getByRole('heading', { name: 'Reporter 1.0.0' }).waitFor();
  await review(page, 'try-empty');

  await say(page, 'ask', ` Bearer ${KEYS.bob} `);
  await expect.poll(() => lastReply(page)).toBe('input required See its timeline Which?');
  await say(page, 'Report on tidal power');
  await expect.poll(() => lastReply(page)).toMatch(/^completed See its timeline report Tidal .* bring down\.$/);
  await say(page, 'reply at once');
  await expect.poll(() => lastReply(page)).toBe('at once');
  await say(page, 'fail');
  await expect.poll(() => lastReply(page)).toBe('failed See its timeline It cannot be done');
  await review(page, 'try');

  const { tasks } = await client(a, 'rest', KEYS.bob).call('ListTasks');
  const [failed, report] = tasks;
  expect(report.history.map(textOf)).toEqual(['ask', 'Which?', 'Report on tidal power']);
  expect([tasks.length, failed.contextId]).toEqual([2, report.contextId]);
  expect(await errorOf(client(a, 'rest').get(report.id))).toMatchObject({ status: 404 });

  await page.getByRole('link', { name: 'See its timeline' }).first().click();
  await page.getByRole('heading', { name: `Task ${report.id}` }).waitFor();
  await page.goBack();
  await expect.poll(() => lastReply(page)).toContain('It cannot be done');
  expect(await page.evaluate('JSON.stringify([localStorage, sessionStorage])')).not.toContain(KEYS.bob);
});

test('a node with only named agents offers each, and their tasks are shown and filtered by agent', async () => {
  const a = await startConsoleNode({}, fixture('named-agents.mjs'));
  await client(a, 'rest', KEYS.acmeAlice).call('SendMessage', { tenant: 'acme', message: message('hello') });
  const page = await openConsole(a, 'try');
  await page.getByLabel('Address').selectOption('support');
  await page.getByRole('heading', { name: 'Support 1.0.0', exact: true }).waitFor();
  await say(page, 'ask', KEYS.alice);
  await expect.poll(() => lastReply(page)).toBe('input required See its timeline Which?');

  await page.getByRole('link', { name: 'Tasks' }).click();
  await expect.poll(() => page.locator('tbody tr').count()).toBe(2);
  await page.getByLabel('Agent').selectOption('support');
  await expect.poll(() => textIn(page.locator('tbody'))).toMatch(/^\S+ input required (?!.*acme).* support alice /);
  await review(page, 'tasks-by-agent');
});

test.each(['', 'silent'])(
  'each answer of the tenant "%s" shows once, and a question that was canceled is left behind',
  async (tenant) => {
    const a = await startConsoleNode(
      { A2A_API_KEYS: `${tenant && `${tenant}/`}alice:${KEYS.alice}` },
      fixture('asking-agents.mjs'),
    );
    const page = await openConsole(a, `try?tenant=${tenant}`);
    const answerTo = async (text, answer) => {
      await say(page, text, KEYS.alice);
      await expect.poll(() => lastReply(page)).toMatch(answer);
    };
    await answerTo('first', /^auth required See its timeline \S+ Noted first Sign in$/);
    await answerTo('second', /^input required See its timeline \S+ Noted second More\?$/);
    expect((await textIn(page.getByRole('log'))).match(/Noted \w+|Sign in/g)).toEqual([
      'Noted first',
      'Sign in',
      'Noted second',
    ]);

    const [asking] = (await operator(a).get('tasks')).tasks;
    await operator(a).post(`tasks/${asking.id}/cancel`);
    await answerTo('third', /has ended in TASK_STATE_CANCELED/);
    await answerTo('fourth', /Noted fourth/);
    expect((await operator(a).get('tasks', { context: asking.contextId })).tasks).toHaveLength(2);
  },
);

test("a wrong key, the operator's key and another tenant's caller are refused, and the operator stays signed in", async () => {
  const a = await startConsoleNode({}, fixture('with-default-tenant.mjs'));
  const page = await openConsole(a, 'try');
  for (const key of ['not-a-key-0123456789', OPERATOR_KEY]) {
    await say(page, 'hello', key);
    await expect.poll(() => lastReply(page)).toBe('The credentials were not accepted');
    await page.getByRole('button', { name: 'New conversation' }).click();
  }
  await say(page, 'hello', 'clé');
  await page.getByText('A key has only ASCII').waitFor();
  await page.getByLabel('Address').selectOption('acme');
  await page.waitForURL(/tenant=acme/);
  await page.getByRole('heading', { name: 'Acme' }).waitFor();
  await say(page, 'hello', KEYS.alice);
  await expect.poll(() => lastReply(page)).toBe('The caller does not belong to the tenant "acme"');
  await say(page, 'hello', KEYS.acmeAlice);
  await expect.poll(() => lastReply(page)).toMatch(/^completed/);
});
