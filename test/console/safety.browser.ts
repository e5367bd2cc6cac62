import { RequestMethod } from '@nestjs/common';
import { expect, test } from 'vitest';
import { API_CONTROLLERS } from '@a2a/console';
import { client, stateOf } from '../support/client.js';
import { KEYS, OPERATOR_KEY } from '../support/keys.js';
import { startReceiver } from '../support/receiver.js';
import { testScope } from '../support/scope.js';
import {
  openConsole,
  review,
  rowsOf,
  signIn,
  startConsoleNode,
  startConsolePair,
  textIn,
  timelineOf,
  visit,
} from './browser.js';

const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>';

/** From the controllers themselves, so that a new route is covered. */
const ROUTES = API_CONTROLLERS.flatMap((controller) =>
  Object.getOwnPropertyNames(controller.prototype)
    .map((name) => controller.prototype[name])
    .filter((handler) => Reflect.hasMetadata('method', handler))
    .map((handler) => ({
      method: RequestMethod[Reflect.getMetadata('method', handler)],
      path: `/${Reflect.getMetadata('path', controller)}/${Reflect.getMetadata('path', handler)}`.replace(/\/+$/, ''),
    })),
);

test("every API route on both nodes refuses a missing key, a wrong one and a caller's, and takes the operator's", async () => {
  const { a, b } = await startConsolePair();
  const { id } = await client(a).send('ask');
  expect(ROUTES).toContainEqual({ method: 'POST', path: '/console/api/tasks/:id/cancel' });
  const pages = await Promise.all([a, b].map((node) => visit(node)));
  const refusedRoutes = async (page, key) => {
    const refusals = [];
    for (const { method, path } of ROUTES) {
      const headers = {
        'x-caller-authorization': `Bearer ${KEYS.alice}`,
        ...(key && { authorization: `Bearer ${key}` }),
      };
      const status = await page.evaluate(
        async ([url, init]) => (await fetch(url, init)).status,
        [path.replace(':id', id), { method, headers }],
      );
      expect(status === 404 && path).toBe(false);
      if (status === 401) refusals.push({ method, path });
    }
    return refusals;
  };
  for (const page of pages)
    for (const key of [undefined, KEYS.alice, `${OPERATOR_KEY}x`])
      expect(await refusedRoutes(page, key)).toEqual(ROUTES);
  expect(stateOf(await client(a).get(id))).toBe('INPUT_REQUIRED');

  for (const page of pages) expect(await refusedRoutes(page, OPERATOR_KEY)).toEqual([]);
  expect(stateOf(await client(a).get(id))).toBe('CANCELED');
});

test('markup stays text in every view, wherever a caller or an agent put it', async () => {
  const { a, b } = await startConsolePair({ A2A_API_KEYS: `<img src=x>:${KEYS.alice}`, A2A_PUSH_MAX_ATTEMPTS: '1' });
  const receiver = await startReceiver(testScope(), () => 500);
  const webhook = { taskPushNotificationConfig: { id: MARKUP, url: receiver.url } };
  const { id } = await client(a).send(MARKUP, { contextId: MARKUP }, webhook);
  const page = await openConsole(b, `tasks/${id}`);
  const expectNoMarkup = async () =>
    expect(await page.locator('main').locator('img, script, b, iframe, a:not([href^="#/"])').count()).toBe(0);

  await expect
    .poll(() => timelineOf(page))
    .toEqual(
      expect.arrayContaining([
        ...['Message from the caller', 'working', 'Step started', 'input required'].map(
          (title) => `A: ${title} ${MARKUP}`,
        ),
        expect.stringContaining(`dead letter ${MARKUP}`),
      ]),
    );
  const key = JSON.stringify(MARKUP);
  expect(await textIn(page.getByRole('figure'))).toBe(
    `${MARKUP} ${MARKUP} { ${key}: ${key} } File: ${MARKUP}, javascript:alert(1)`,
  );
  await expectNoMarkup();
  await review(page, 'task-markup');

  await page.getByRole('link', { name: MARKUP }).click();
  await expect.poll(() => rowsOf(page, 'Tasks')).toMatchObject([{ Task: id, Caller: '<img src=x>', Context: MARKUP }]);
  await expectNoMarkup();

  await page.getByRole('link', { name: 'Webhooks' }).click();
  await expect.poll(() => rowsOf(page, 'Dead letters')).toMatchObject([{ Config: MARKUP }]);
  await expectNoMarkup();

  await page.getByRole('link', { name: 'Try it' }).click();
  await page.getByText('a <b>short</b> report').first().waitFor();
  await page.getByLabel("Caller's key").fill(KEYS.alice);
  await page.getByLabel('Message', { exact: true }).fill(MARKUP);
  await page.keyboard.press('Enter');
  await page.getByText('input required').waitFor();
  expect(await textIn(page.getByRole('log'))).toMatch(/^<img.*<\/b>$/);
  await expectNoMarkup();
});

test('the policy would stop a script that made markup, set a style or called another origin', async () => {
  const a = await startConsoleNode();
  const page = await visit(a, '', { allowViolations: true });
  const violated = await page.evaluate(`new Promise((resolve) => {
    const seen = new Set();
    addEventListener('securitypolicyviolation', ({ effectiveDirective }) => seen.add(effectiveDirective).size === 4 && resolve([...seen]));
    try { document.body.innerHTML = '<b>bold</b>'; } catch {}
    fetch('${a.url}/.well-known/agent-card.json').catch(() => {});
    new Image().src = '${a.url}/picture';
    document.body.setAttribute('style', 'color: red');
  })`);
  expect(violated.sort()).toEqual(['connect-src', 'img-src', 'require-trusted-types-for', 'style-src-attr']);
});

test("signing in refuses a caller's key, keeps the link that was opened, and lasts until signing out", async () => {
  const a = await startConsoleNode();
  const page = await visit(a, '#/webhooks');
  await signIn(page, KEYS.alice);
  await expect.poll(() => textIn(page.getByRole('alert'))).toBe("That is not the operator's key (A2A_OPERATOR_KEY)");
  await review(page, 'sign-in');
  await signIn(page, ` ${OPERATOR_KEY} `);
  await page.getByRole('heading', { name: 'Webhooks' }).waitFor();
  await page.reload();
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('Operator key').waitFor();
  expect(await page.evaluate('JSON.stringify([localStorage, sessionStorage])')).not.toContain(OPERATOR_KEY);
});

test('a link with the key signs in and loses the key, and one with an old key asks for it', async () => {
  const { a } = await startConsolePair();
  const page = await visit(a, `/#key=${KEYS.alice}`);
  await page.getByText("That is not the operator's key").waitFor();
  await page.goto(`${a.adminUrl}/console/#key=${OPERATOR_KEY}`);
  await expect.poll(() => rowsOf(page, 'Nodes')).toHaveLength(2);
  expect(page.url()).toBe(`${a.adminUrl}/console/#/cluster`);
});
