import { resolve } from 'node:path';
import { expect, test, vi } from 'vitest';
import { textOf } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { artifactTexts, said } from '../support/desk.js';
import { testScope } from '../support/scope.js';
import { startCuttingNode } from './cutting-node.js';
import { skipHours, startBilling, writeSupportDesk } from './support-desk.js';

test("the manual's support desk gives the same result when it is cut at every commit", async () => {
  const scope = testScope();
  const [billing, database] = await Promise.all([startBilling(scope), createDatabase()]);
  vi.stubEnv('BILLING_URL', billing.url);
  const { agents } = await import(writeSupportDesk(scope, resolve('libs/server/src/public.ts')));
  vi.unstubAllEnvs();
  const node = await startCuttingNode(scope, database, { '/support': agents.support, '/billing': agents.billing });
  skipHours(scope, database);

  async function refund(order, cuts) {
    const { task, commits, cutsMade } = await node.run(order, cuts, {
      text: order,
      tenant: 'support',
      answerTo: () => 'yes',
    });
    const [{ value }] = await node.query('SELECT value FROM a2a.memory_values WHERE context_id = $1', [order]);
    const result = {
      ending: said(task),
      artifacts: artifactTexts(task),
      history: task.history.slice(1).map(textOf),
      refunds: billing.refunds.filter((id) => id === order).length,
      remembered: value,
    };
    return { result, commits, cutsMade };
  }
  const { result, commits } = await refund('uncut', []);
  expect(result).toEqual({
    ending: 'COMPLETED',
    artifacts: ['Refunded 42'],
    history: ['Refund 42?', 'yes'],
    refunds: 1,
    remembered: '1',
  });

  const cuts = ['kill', 'handOver', 'evict'].flatMap((how) =>
    Array.from({ length: commits }, (_, at) => ({ how, at })),
  );
  const runs = await Promise.all(cuts.map((cut) => refund(`${cut.how} ${cut.at}`, [cut])));
  expect(runs.map((run) => run.result)).toEqual(cuts.map(() => result));
  // Events may share a commit in one run that had one each in another.
  expect(runs.filter(({ cutsMade }) => cutsMade === 1).length).toBeGreaterThan(20);
  expect(node.errors).toEqual([]);
});
