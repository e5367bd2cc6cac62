import { expect, test } from 'vitest';
import { client, message } from '../support/client.js';
import { KEYS } from '../support/keys.js';
import { fixture } from '../support/nodes.js';
import { openConsole, review, rowsOf, startConsoleNode, startConsolePair, textIn } from './browser.js';

const idsOn = async (page) => (await rowsOf(page, 'Tasks')).map(({ Task }) => Task);

test('tasks are filtered by tenant, caller, state and context, and the link opens the same list on another node', async () => {
  const { a, b } = await startConsolePair({}, fixture('with-default-tenant.mjs'));
  const page = await openConsole(a, 'tasks');
  await page.getByText('There are no tasks yet.').waitFor();
  await review(page, 'tasks-empty');

  const done = await client(a).send('hello', { contextId: 'a b&c=d#e/é' });
  const failed = await client(a).send('fail');
  const asking = await client(b, 'jsonrpc', KEYS.bob).send('ask');
  const { task: ofAcme } = await client(b, 'jsonrpc', KEYS.acmeAlice).call('SendMessage', {
    tenant: 'acme',
    message: message('hello'),
  });
  const expectListed = (...tasks) => expect.poll(() => idsOn(page)).toEqual(tasks.map(({ id }) => id));
  await expectListed(ofAcme, asking, failed, done);
  await review(page, 'tasks');

  await page.getByLabel('Caller').fill('  alice ');
  await page.keyboard.press('Enter');
  await expectListed(ofAcme, failed, done);
  await page.getByLabel('Tenant').selectOption({ label: '(default)' });
  await expectListed(failed, done);
  await page.getByLabel('State').selectOption({ label: 'failed' });
  await expectListed(failed);
  await page.goBack();
  await expectListed(failed, done);
  await page.getByLabel('Context').fill(done.contextId);
  await page.getByRole('button', { name: 'Filter' }).click();
  await expectListed(done);

  const shared = await openConsole(b, new URL(page.url()).hash.slice(2));
  await expect.poll(() => idsOn(shared)).toEqual([done.id]);
  expect(await shared.getByLabel('Context').inputValue()).toBe(done.contextId);
  await shared.getByLabel('State').selectOption({ label: 'working' });
  await shared.getByText('No task matches.').waitFor();
  await shared.getByRole('link', { name: 'Clear' }).click();
  await expect.poll(() => idsOn(shared)).toHaveLength(4);
});

test('the pages hold every task once', async () => {
  const a = await startConsoleNode();
  const tasks = await Promise.all(Array.from({ length: 60 }, () => client(a).send('hello')));
  const page = await openConsole(a, 'tasks');
  await expect.poll(() => idsOn(page)).toHaveLength(50);
  const newest = await idsOn(page);
  await page.getByRole('link', { name: 'Older' }).click();
  await expect.poll(() => idsOn(page)).toHaveLength(10);
  expect([...newest, ...(await idsOn(page))].sort()).toEqual(tasks.map(({ id }) => id).sort());
  await page.getByRole('link', { name: 'Newest' }).click();
  await expect.poll(() => idsOn(page)).toEqual(newest);
});

test('an id is looked up as it was pasted, and a wrong one gets its reason', async () => {
  const a = await startConsoleNode();
  const { id, contextId } = await client(a).send('hello');
  const page = await openConsole(a, 'tasks');
  const lookUp = async (typed) => {
    await page.getByRole('link', { name: 'Tasks' }).click();
    await page.getByLabel('Task id').fill(typed);
    await page.keyboard.press('Enter');
  };
  await lookUp(` "${id.toUpperCase()}", `);
  await page.getByRole('heading', { name: `Task ${id}` }).waitFor();
  await lookUp(id.slice(0, 20));
  await expect.poll(() => textIn(page.getByRole('alert'))).toMatch(/^Give one whole task id/);
  await lookUp(contextId);
  await expect.poll(() => textIn(page.getByRole('alert'))).toBe('No task has this id');
  await review(page, 'task-unknown');
});

test('the keyboard alone reaches a task and cancels it', async () => {
  const { a, b } = await startConsolePair();
  const { id } = await client(a).send('ask');
  const page = await openConsole(b, 'cluster');
  async function activate(text, key = 'Tab') {
    await page.getByText(text, { exact: true }).filter({ visible: true }).last().waitFor();
    const focused = () => page.evaluate('document.activeElement.innerText');
    await expect.poll(() => page.keyboard.press(key).then(focused)).toBe(text);
    await page.keyboard.press('Enter');
  }
  await activate('Tasks', 'Shift+Tab');
  await activate(id);
  await activate('Cancel task');
  expect(await page.evaluate('document.activeElement.innerText')).toBe('Go back');
  await activate('Cancel task');
  await expect.poll(() => textIn(page.getByRole('status'))).toBe('canceled');
  expect(await page.evaluate('document.activeElement.tagName')).toBe('MAIN');
});

test("the theme is the system's until another is chosen, and the choice outlives a reload", async () => {
  const a = await startConsoleNode();
  const page = await openConsole(a, 'tasks', { colorScheme: 'dark' });
  const isDark = async () =>
    Number(/\d+/.exec(await page.evaluate('getComputedStyle(document.body).backgroundColor'))) < 128;
  expect(await isDark()).toBe(true);
  await page.getByLabel('Theme').selectOption('light');
  await expect.poll(isDark).toBe(false);
  await page.reload();
  await page.getByRole('heading', { name: 'Tasks' }).waitFor();
  expect(await isDark()).toBe(false);
});
