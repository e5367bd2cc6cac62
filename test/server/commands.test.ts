import { expect, test } from 'vitest';
import { Child, freePort, spawnServe } from '@a2a/local';
import { describeWithKafka } from '../support/kafka.js';
import { baseSettings, CLI, fixture } from '../support/nodes.js';

test.each([
  ['no authenticator', { A2A_API_KEYS: '' }, 'agent.mjs', /A2A_API_KEYS/],
  ['a bad setting', { A2A_POLL_MS: 'fast' }, 'agent.mjs', /^A2A_POLL_MS/],
  ['no database', {}, 'agent.mjs', /A2A_DATABASE_URL.*ECONNREFUSED/],
  ['a missing file', {}, 'missing.mjs', /Cannot load .*missing\.mjs/],
  ['a module with no agent', {}, 'cue.mjs', /no default export/],
])('serve with %s does not start, and says why in one line', async (_name, settings, agent, cause) => {
  const url = `postgres://127.0.0.1:${await freePort()}/none`;
  const child = spawnServe(CLI, fixture(agent), { ...baseSettings({ url }), ...settings });
  expect(await child.exited).toBe(1);
  expect(child.lines).toEqual([expect.stringMatching(cause)]);
});

async function runDemo(...args) {
  const demo = new Child(process.execPath, ['dist/apps/demo/src/main.js', ...args], {}, 'SIGTERM');
  await demo.succeeded();
  const output = demo.lines.join('\n');
  expect(output.match(/B -> bob +refused/g)).toHaveLength(3);
  expect(output).toMatch(
    /relayed from billing: Approve refund (\w+)[^]*SIGKILL +to A and B.*\n.*is up again.*\n.*is up again[^]*COMPLETED Billing says: Refund \1 is paid/,
  );
  for (const [, port] of output.matchAll(/(?:port |127\.0\.0\.1:)(\d+)/g)) {
    await expect(fetch(`http://127.0.0.1:${port}`)).rejects.toMatchObject({ cause: { code: 'ECONNREFUSED' } });
  }
  return output;
}

test('the demo passes its own checks and leaves nothing listening', async () => {
  expect(await runDemo()).toMatch(/Polling carried the events[^]*B took the turn over/);
});

describeWithKafka('the demo with --kafka', () => {
  // It starts a broker and five nodes, at a time when the other slow tests are starting theirs.
  test('says that Kafka carried the events', { timeout: 240_000 }, async () => {
    expect(await runDemo('--kafka')).toMatch(/Kafka carried the events[^]*B took the turn over/);
  });
});
