import { expect, test } from 'vitest';
import { client, outline } from '../support/client.js';
import { startReceiver } from '../support/receiver.js';
import { testScope } from '../support/scope.js';
import { openConsole, review, rowsOf, startConsolePair, timelineOf } from './browser.js';

const sendWithWebhook = (node, config) => client(node).send('hello', {}, { taskPushNotificationConfig: config });

test('a dead letter shows its error and no credential, a retry delivers it, and the timeline has each attempt', async () => {
  const { a, b } = await startConsolePair({ A2A_PUSH_RETRY_MS: '10', A2A_PUSH_MAX_ATTEMPTS: '2' });
  const broken = await startReceiver(testScope(), () => 500);
  const busy = await startReceiver(testScope(), () => [429, { 'retry-after': '600' }]);
  const page = await openConsole(b, 'webhooks');
  const replies = [];
  page.on('response', (response) => replies.push(response.text().catch(() => '')));
  await page.getByText('No webhook is paused.').waitFor();
  await review(page, 'webhooks-empty');

  const secrets = { token: 'secret-1', authentication: { scheme: 'Basic', credentials: 'secret-2' } };
  const { id } = await sendWithWebhook(a, { id: 'billing', url: `${broken.url}?key=secret-3`, ...secrets });
  await sendWithWebhook(a, { url: busy.url, ...secrets });
  await expect
    .poll(() => rowsOf(page, 'Dead letters'))
    .toMatchObject([{ Config: 'billing', Caller: 'alice', Failures: '2', 'Last error': 'The receiver answered 500' }]);
  await expect
    .poll(() => rowsOf(page, 'Backlog'))
    .toMatchObject([{ Failures: '1', 'Last error': 'The receiver answered 429' }]);
  await page.getByRole('link', { name: 'Webhooks 1 dead' }).waitFor();
  await review(page, 'webhooks');

  broken.answer = () => 200;
  await page.getByRole('button', { name: 'Retry', exact: true }).click();
  await page.getByText('Resumed 1 webhook.').waitFor();
  await broken.accepted('COMPLETED');
  await page.getByText('No webhook is paused.').waitFor();
  expect(JSON.parse(await b.child.lineWith('An operator acted'))).toMatchObject({
    action: 'retry',
    taskId: id,
    configId: 'billing',
  });

  await page.goto(`${b.adminUrl}/console/#/tasks/${id}`);
  const attempts = async () => (await timelineOf(page)).flatMap((text) => /^[AB]: (Webhook .*)/.exec(text)?.[1] ?? []);
  await expect
    .poll(attempts)
    .toEqual([
      'Webhook failed billing The receiver answered 500',
      'Webhook paused as a dead letter billing The receiver answered 500',
      `Webhook accepted billing ×${broken.requests.length - 2}`,
    ]);
  await review(page, 'task-webhooks');
  const everything = (await Promise.all(replies)).join();
  expect(everything).toContain('billing');
  expect(everything).not.toMatch(/secret-|\/hook/);
});

test('dead letters are paged, and can all be retried at once', async () => {
  const { a, b } = await startConsolePair({ A2A_PUSH_MAX_ATTEMPTS: '1' });
  const receiver = await startReceiver(testScope(), () => 500);
  await Promise.all(Array.from({ length: 30 }, () => sendWithWebhook(a, { url: receiver.url })));
  const page = await openConsole(b, 'webhooks');
  await page.getByRole('heading', { name: 'Dead letters 30' }).waitFor();
  await page.getByRole('link', { name: 'Next' }).click();
  await expect.poll(() => rowsOf(page, 'Dead letters')).toHaveLength(5);
  await page.getByRole('link', { name: 'Previous' }).click();
  await expect.poll(() => rowsOf(page, 'Dead letters')).toHaveLength(25);

  receiver.answer = () => 200;
  await page.getByRole('button', { name: 'Retry all' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Retry all' }).click();
  await page.getByText('Resumed 30 webhooks.').waitFor();
  await expect.poll(() => outline(receiver.events()).filter((text) => text === 'COMPLETED')).toHaveLength(30);
});
