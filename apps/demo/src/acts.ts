import assert from 'node:assert/strict';
import { TaskState, taskStateToJSON, type TaskStatus } from '@a2a-js/sdk';
import type { NodeProcess } from '@a2a/local';
import { messageOf } from '@a2a/protocol';
import { DemoClient, type NodeAddress, textOf, type Transport, TRANSPORTS } from './demo-client.js';
import { DEMO_LEASE_MS } from './demo-cluster.js';
import { show } from './show.js';
import { describeSentence, sentencesOf, summarize } from './text-analysis.js';

export interface Stage<Node = NodeAddress> {
  readonly a: Node;
  readonly b: Node;
  readonly keys: { readonly alice: string; readonly bob: string };
}

const TEXT =
  'A node may die at any moment. The log is the truth, and every node can read the log. No task is stranded.';
const LONG_TEXT = Array.from({ length: 200 }, () => TEXT).join(' ');

export async function crossNodes({ a, b, keys }: Stage, transport: Transport): Promise<void> {
  console.log(`\n${TRANSPORTS[transport]}`);
  const [onA, onB, intruder] = await Promise.all([
    DemoClient.connect(a, transport, keys.alice),
    DemoClient.connect(b, transport, keys.alice),
    DemoClient.connect(b, transport, keys.bob),
  ]);
  const { id } = await createTask(onA);
  await watchAnalysis(onB, id, TEXT, {
    subscribed: () => continueTask(onA, id, TEXT),
    chunk: (text) => {
      show('B -> alice', text.trim());
    },
  });

  const refusal: unknown = await intruder.get(id).then(
    () => undefined,
    (error: unknown) => error,
  );
  assert.match(refusal instanceof Error ? refusal.name : 'no error', /TaskNotFound/, "bob must not see alice's task");
  show('B -> bob', `refused: ${messageOf(refusal)}`);
}

export async function loseNode({ a, b, keys }: Stage<NodeProcess>): Promise<void> {
  console.log(`\nNode A dies mid-stream (its lease is ${DEMO_LEASE_MS} ms)`);
  const onA = await DemoClient.connect(a, 'JSONRPC', keys.alice);
  const onB = await DemoClient.connect(b, 'JSONRPC', keys.alice);
  const { id } = await createTask(onA);
  let chunks = 0;
  await watchAnalysis(onB, id, LONG_TEXT, {
    subscribed: () => continueTask(onA, id, LONG_TEXT),
    chunk: (text) => {
      if (++chunks <= 2 || /^Sentence \d+00:|^In all/.test(text)) show('B -> alice', text.trim());
      if (chunks !== 2) return;
      a.child.signal('SIGKILL');
      show('SIGKILL -> A', 'from here on, every hundredth line is shown');
    },
  });
  assert.ok(
    b.child.lines.some((line) => line.includes('Taking over') && line.includes(id)),
    'B must have taken the turn over',
  );
  console.log('  B took the turn over. The subscriber never reconnected, and has each line exactly once.');
}

async function createTask(onA: DemoClient): Promise<{ id: string }> {
  const task = await onA.send('I have a text for you.');
  assert.equal(task.status?.state, TaskState.TASK_STATE_INPUT_REQUIRED);
  show('alice -> A', `creates task ${task.id}`);
  return task;
}

async function continueTask(onA: DemoClient, id: string, text: string): Promise<void> {
  await onA.send(text, id, true);
  show('alice -> A', `continues it with ${sentencesOf(text).length} sentences`);
}

interface Cues {
  readonly subscribed: () => Promise<void>;
  readonly chunk: (text: string) => void;
}

async function watchAnalysis(onB: DemoClient, id: string, text: string, cues: Cues): Promise<void> {
  let analysis = '';
  let status: TaskStatus | undefined;
  for await (const { payload } of onB.subscribe(id)) {
    if (payload?.$case === 'artifactUpdate') {
      const chunk = textOf(payload.value.artifact?.parts);
      analysis = payload.value.append ? analysis + chunk : chunk;
      // After a takeover, an update that is not an append takes back the step that was cut off.
      if (payload.value.append || chunk.split('\n').length === 2) cues.chunk(chunk);
    } else if (payload?.$case === 'task' || payload?.$case === 'statusUpdate') {
      status = payload.value.status;
      const state = taskStateToJSON(status?.state ?? TaskState.UNRECOGNIZED).replace('TASK_STATE_', '');
      show(
        'B -> alice',
        `${payload.$case === 'task' ? 'subscribed; the task is ' : ''}${state} ${textOf(status?.message?.parts)}`,
      );
      if (payload.$case === 'task') await cues.subscribed();
    }
  }
  assert.equal(status?.state, TaskState.TASK_STATE_COMPLETED, 'the stream must end with the task completed');
  assert.equal(
    analysis,
    sentencesOf(text).map(describeSentence).join('') + summarize(text),
    'the stream must be whole',
  );
  assert.equal(textOf((await onB.get(id)).artifacts[0]?.parts), analysis, 'GetTask must equal the stream');
}
