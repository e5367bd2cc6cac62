import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect } from 'vitest';
import { createDatabase } from '../support/database.js';
import { OPERATOR_KEY } from '../support/keys.js';
import { fixture, spawnNode } from '../support/nodes.js';
import { labelOf } from '../support/operator.js';
import { startPair } from '../support/pair.js';
import { testScope } from '../support/scope.js';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const onPath = process.env.PATH.split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));

let browser;
beforeAll(async () => {
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error('These tests need Chromium: put it on PATH, or name it in CHROMIUM');
  browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
});
afterAll(() => browser?.close());

export const startConsolePair = (settings, agent = fixture('reporter-agent.mjs')) =>
  startPair({ A2A_OPERATOR_KEY: OPERATOR_KEY, ...settings }, agent);

export const startConsoleNode = async (settings, agent = fixture('reporter-agent.mjs')) =>
  spawnNode(
    testScope(),
    await createDatabase(),
    { A2A_OPERATOR_KEY: OPERATOR_KEY, A2A_NODE_ID: 'A', ...settings },
    agent,
  );

/** A new tab that is not signed in. Its test fails if the page throws, breaks its policy or asks another origin. */
export async function visit(node, fragment = '', { allowViolations = false, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 720 }, locale: 'en-GB', ...options });
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(`a script opened a dialog: ${dialog.message()}`));
  page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on('request', (request) => request.url().startsWith(`${node.adminUrl}/console`) || faults.push(request.url()));
  testScope().defer(async () => {
    await context.close();
    if (!allowViolations) expect(faults).toEqual([]);
  });
  await page.goto(`${node.adminUrl}/console${fragment}`);
  return page;
}

export async function signIn(page, key = OPERATOR_KEY) {
  await page.getByLabel('Operator key').fill(key);
  await page.keyboard.press('Enter');
}

export async function openConsole(node, path, options) {
  const page = await visit(node, `#/${path}`, options);
  await signIn(page);
  await page.getByRole('navigation', { name: 'Views' }).waitFor();
  return page;
}

const squeezed = (text) => text.replace(/\s+/g, ' ').trim();

export const textIn = async (locator) => squeezed((await locator.allInnerTexts()).join(' '));

/** A table's rows, as objects from each heading to the text under it. */
export async function rowsOf(page, name) {
  const [headings = [], ...rows] = await page
    .getByRole('table', { name, exact: true })
    .locator('tr')
    .evaluateAll((all) => all.map((row) => Array.from(row.cells, (cell) => cell.innerText)));
  return rows.map((cells) => Object.fromEntries(cells.map((text, at) => [squeezed(headings[at]), squeezed(text)])));
}

/** Each cell of the timeline that is not empty, after the label of its lane, without durations and suffixes. */
export async function timelineOf(page) {
  return (await rowsOf(page, 'Timeline')).flatMap((row) =>
    Object.entries(row).flatMap(([lane, text]) => {
      const steady = text.replace(/ (?:over |)[\d.]+ m?s\b/, '').replace(/\b([AB])-\w{8}/, '$1');
      return lane === 'Time' || text === '' ? [] : `${labelOf(lane.split(' ')[0])}: ${steady}`;
    }),
  );
}

/** Checks the view against WCAG and for sideways scrolling, in both themes. Its pictures go to .scratch/console. */
export async function review(page, name) {
  await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `.scratch/console/${name}-${colorScheme}.png`, fullPage: true, caret: 'initial' });
    const { violations } = await page.evaluate('axe.run({ preload: false })');
    expect(violations.map(({ id, nodes }) => `${name}, ${colorScheme}, ${id}: ${nodes[0].html}`)).toEqual([]);
  }
  expect(await page.evaluate('document.documentElement.scrollWidth - innerWidth')).toBeLessThanOrEqual(0);
}
