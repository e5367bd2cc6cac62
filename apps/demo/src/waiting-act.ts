import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskState } from '@a2a-js/sdk';
import type { NodeProcess } from '@a2a/local';
import { DemoClient, textOf } from './demo-client.js';
import type { DemoCluster } from './demo-cluster.js';
import { show } from './show.js';

const PATIENCE_MS = 10_000;

export async function loseBothNodes(cluster: DemoCluster): Promise<void> {
  const { a, b } = await cluster.startMissingNodes();
  console.log('\nBoth nodes die while two agents wait for an answer');
  const onA = await DemoClient.connect(a, 'JSONRPC', cluster.keys.alice, 'support');
  const { id, status } = await onA.send('order 7');
  show('alice -> A', `asks support to refund order 7, in task ${id}; support calls billing`);
  const question = textOf(status?.message?.parts);
  const [, reference] = /^Approve refund (\w+) for order 7\?$/.exec(question) ?? [];
  assert.equal(status?.state, TaskState.TASK_STATE_INPUT_REQUIRED, 'support must wait for an answer');
  assert.ok(reference, "support must relay billing's question");
  show('A -> alice', `INPUT_REQUIRED, relayed from billing: ${question}`);

  await Promise.all([a, b].map(untilIdle));
  await cluster.killNodes();
  show('SIGKILL', 'to A and B. Neither was running a turn: the two that wait are rows in PostgreSQL');
  const restarted = await cluster.startMissingNodes();

  const onB = await DemoClient.connect(restarted.b, 'JSONRPC', cluster.keys.alice, 'support');
  assert.deepEqual((await onB.get(id)).status, status, 'the question must still be open');
  show('alice -> B', 'answers yes');
  const ended = await onB.send('yes', id);
  const result = textOf(ended.artifacts.flatMap(({ parts }) => parts));
  assert.equal(ended.status?.state, TaskState.TASK_STATE_COMPLETED, 'the answer must complete the task');
  assert.equal(result, `Billing says: Refund ${reference} is paid, as alice approved.`, 'it must be the same refund');
  show('B -> alice', `COMPLETED ${result}`);

  const billing = await DemoClient.connect(restarted.a, 'JSONRPC', cluster.keys.alice, 'billing');
  const states = (await billing.list()).map((task) => task.status?.state);
  assert.deepEqual(states, [TaskState.TASK_STATE_COMPLETED], 'billing must have had exactly one task');
  console.log('  Both turns went on from where they waited. Billing had one task, and opened one refund.');
}

/** A node drops a turn's run a moment after it begins to wait. A kill before that would only show a takeover again. */
async function untilIdle({ adminUrl }: NodeProcess): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const { turns } = (await (await fetch(`${adminUrl}/readyz`)).json()) as { turns: number };
    if (turns === 0) return;
    assert.ok(Date.now() < deadline, 'a waiting turn must give up its slot');
    await sleep(50);
  }
}
