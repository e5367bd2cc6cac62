import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { stateOf, textOf } from '../support/client.js';

const emit = fc.record({
  kind: fc.constant('emit'),
  // "own" is written by one line of control, "mixed" by any at once, and "default" has no id.
  to: fc.constantFrom('own', 'own', 'own', 'mixed', 'default'),
  append: fc.constantFrom(true, true, true, false),
  varies: fc.constantFrom(false, false, true),
});
const status = fc.constant({ kind: 'status' });
/** Few names, so that they repeat. */
const name = fc.constantFrom('a', 'b', 'c');
const fails = fc.constantFrom(false, false, false, true);

function block(depth, maxLength) {
  return fc.array(statement(depth), { minLength: 1, maxLength });
}

/** These are made only outside steps. A run is dropped in the longer sleep. */
const wait = fc.oneof(
  fc.record({ kind: fc.constant('sleep'), name, ms: fc.constantFrom(0, 15, 500) }),
  fc.record({ kind: fc.constant('ask'), name, isAnswered: fc.constantFrom(true, true, false) }),
  fc.record({
    kind: fc.constant('call'),
    name,
    fails,
    asks: fc.constantFrom(false, false, 'client', 'handler'),
    stream: fc.boolean(),
  }),
);
const memory = fc.record({ kind: fc.constant('memory'), writes: fc.constantFrom(true, true, false) });

function statement(depth, isOutside = false) {
  const emits = fc.array(emit, { maxLength: 2 });
  const leaf = fc.record({ kind: fc.constant('step'), name, fails, body: emits });
  const sound = leaf.map((step) => ({ ...step, fails: false }));
  const retried = fc.record({
    kind: fc.constant('step'),
    name,
    fails: fc.constant(false),
    setback: fc.constantFrom('throws', 'throws', 'hangs'),
    body: fc.array(fc.oneof(emit, status, sound, memory), { maxLength: 2 }),
  });
  const outside = isOutside ? [{ weight: 4, arbitrary: wait }, retried] : [];
  if (depth === 0) return fc.oneof({ weight: 2, arbitrary: emit }, { weight: 2, arbitrary: leaf }, memory, ...outside);
  const branch = fc
    .tuple(isOutside ? fc.oneof(leaf, wait) : leaf, fc.array(statement(depth - 1, isOutside), { maxLength: 1 }))
    .map(([first, rest]) => [first, ...rest]);
  const branches = fc.array(branch, { minLength: 2, maxLength: 3 });
  return fc.oneof(
    { weight: 4, arbitrary: emit },
    status,
    memory,
    ...outside,
    { weight: 2, arbitrary: leaf },
    { weight: 3, arbitrary: fc.record({ kind: fc.constant('step'), name, fails, body: block(depth - 1, 3) }) },
    fc.record({ kind: fc.constant('transaction'), name, fails, body: block(0, 2) }),
    fc.record({ kind: fc.constant('all'), branches }),
    fc.record({ kind: fc.constant('race'), branches }),
    fc.record({ kind: fc.constant('detach'), branches: fc.tuple(branch) }),
  );
}

export const programs = fc.record({
  body: fc.array(statement(2, true), { minLength: 2, maxLength: 4 }),
  ending: fc.constantFrom('return', 'return', 'complete'),
});

/** Whether every uncut run of it gives the same artifacts. */
export function hasOneResult(program) {
  return !/"varies":true|"branches"/.test(JSON.stringify(program));
}

/** All that the runs of one task did and saw, kept outside the engine. */
export class Witness {
  /** By the statement's place in the program. */
  executions = new Map();
  seen = new Map();
  decisions = new Map();
  /** The tasks that ran for each call, and the writes to memory that were seen to succeed. */
  callees = new Map();
  remembered = new Set();
  /** The last run's own account of what it produced. */
  last;
  count = 0;

  /** Rejects at the first problem, since a run that has gone astray may never end. */
  broken = new Promise(
    (_resolve, reject) => (this.report = (problem) => reject(new Error(`Replay is broken: ${problem}`))),
  );

  agree(kind, id, value) {
    const map = this[kind];
    if (map.has(id) && map.get(id) !== value) this.report(`${kind} changed at ${id}: ${map.get(id)}, then ${value}`);
    map.set(id, value);
  }
}

/** One try of a step, or a run's code outside steps. */
const frameOf = (id) => ({ id, writes: [], statuses: [], unanswered: new Set(), openCalls: new Set(), isOver: false });

/** Runs a program as an agent. Each step takes a different time in each run, so only the journal can keep the order. */
export async function interpret(program, ctx, witness, random) {
  const run = async (statements, at, lane, frame) => {
    for (const [index, statement] of statements.entries())
      await ACTIONS[statement.kind](statement, `${at}.${index}`, lane, frame);
  };
  const write = (frame, key, text, options) => {
    if (!frame.isOver) frame.writes.push({ key, text, append: options.append });
    return ctx.artifact(text, options);
  };
  const decide = (id, value) => ctx.signal.aborted || witness.agree('decisions', id, value);
  const branch = ({ branches }, id, frame) => {
    let arrivals = 0;
    return branches.map(async (statements, index) => {
      await run(statements, `${id}/${index}`, `${id}/${index}`, frame);
      decide(`${id} arrival ${arrivals++}`, index);
      await write(frame, `order${id}`, `${index} `, { artifactId: `order${id}`, append: true });
      return index;
    });
  };
  const operation = async ({ kind, name, fails, body, setback }, id, lane, frame) => {
    // After an ending a step gets no further attempt, and a branch may be overtaken by one.
    if (program.ending === 'complete' && lane !== 'main') setback = undefined;
    const options = { throws: { retry: { delay: 10 } }, hangs: { retry: { delay: 10 }, timeout: 60 } }[setback];
    const work = async (given) => {
      const execution = { ...frameOf(id), mark: `m${++witness.count}`, kind, fails };
      witness.executions.set(id, [...(witness.executions.get(id) ?? []), execution]);
      if (kind === 'step') witness.agree('decisions', `${id} key`, given.idempotencyKey);
      else await given.query('INSERT INTO effects VALUES ($1, $2)', [ctx.task.id, execution.mark]);
      if (setback && given.attempt < (witness.executions.get(id).at(-2)?.attempt ?? 1))
        witness.report(`the count of attempts went back at ${id}`);
      if (setback && (execution.attempt = given.attempt) > 2) witness.report(`${id} has had too many attempts`);
      // One with a time-out does nothing that takes time, so that only its first attempt meets it.
      if (setback !== 'hangs') await sleep(random.below(4) * 8);
      await run(setback === 'hangs' ? body.filter((each) => each.kind === 'emit') : body, id, lane, execution);
      if (execution.attempt === 1)
        await (setback === 'hangs' ? new Promise(() => undefined) : Promise.reject(new Error('Again')));
      execution.isOver = fails;
      if (fails) throw Object.assign(new Error('It failed'), { mark: execution.mark });
      return execution.mark;
    };
    if (!frame.isOver) frame.unanswered.add(id);
    const mark = await ctx[kind](name, work, options).catch((error) => error.mark ?? Promise.reject(error));
    witness.agree('seen', id, mark);
    frame.unanswered.delete(id);
    const execution = witness.executions.get(id)?.find((each) => each.mark === mark);
    if (!execution) return void witness.report(`${id} got another step's result`);
    const streamed = new Set(fails ? execution.writes.filter(({ append }) => append).map(({ key }) => key) : []);
    frame.writes.push(...execution.writes.filter(({ key }) => !streamed.has(key)));
    frame.statuses.push(...execution.statuses);
    for (const inner of execution.unanswered) frame.unanswered.add(inner);
  };
  const ACTIONS = {
    emit({ to, append, varies }, id, lane, frame) {
      const text = `${id}${varies ? `~${++witness.count}` : ''} `;
      if (to === 'mixed') return write(frame, 'mixed', text, { artifactId: 'mixed', append: true });
      if (to === 'own') return write(frame, lane, text, { artifactId: lane, append });
      return write(frame, `${lane} in ${frame.id}`, text, { name: `${lane} in ${frame.id}`, append: true });
    },
    status(_statement, id, _lane, frame) {
      if (!frame.isOver) frame.statuses.push(id);
      return ctx.working(id);
    },
    step: operation,
    transaction: operation,
    sleep: ({ name, ms }) => ctx.sleep(name, ms),
    async ask({ name, isAnswered }, id) {
      const answer = await ctx.ask(name, `${isAnswered ? '?' : '!'}${id}`, isAnswered ? {} : { timeout: 15 });
      if (answer?.text !== (isAnswered ? `=${id}` : undefined)) witness.report(`${id} got the answer ${answer?.text}`);
    },
    async call({ name, fails, asks, stream }, id, _lane, frame) {
      if (frame.isOver) return ctx.call(name, 'callee', 'refused');
      const onQuestion = asks === 'handler' ? () => sleep(random.below(4) * 8, `=${id}`) : undefined;
      frame.openCalls.add(`callee${id}`);
      const { task } = await ctx
        .call(name, 'callee', { data: { id, fails, asks } }, { stream, onQuestion })
        .catch((error) => (error.task ? error : Promise.reject(error)));
      witness.agree('decisions', `${id} callee`, task.id);
      const text = `${id} ${asks ? `=${id}` : 'done'}`;
      if (`${stateOf(task)} ${textOf(task.artifacts[0])}` !== `${fails ? 'FAILED' : 'COMPLETED'} ${text}`)
        witness.report(`${id} got the wrong result`);
      frame.openCalls.delete(`callee${id}`);
      if (stream) frame.writes.push({ key: `callee${id}`, text });
    },
    async memory({ writes }, id, _lane, frame) {
      const ids = await (writes ? ctx.memory.update('ids', (earlier = []) => [...earlier, id]) : ctx.memory.get('ids'));
      // A later attempt may read again.
      if (writes || !frame.attempt) witness.agree('decisions', `${id} memory`, String(ids));
      if (writes) witness.remembered.add(id);
    },
    all: (statement, id, _lane, frame) => Promise.all(branch(statement, id, frame)),
    race: async (statement, id, _lane, frame) => decide(id, await Promise.race(branch(statement, id, frame))),
    detach: (statement, id, _lane, frame) => void branch(statement, id, frame),
  };

  const outside = (witness.last = frameOf('turn'));
  await run(program.body, '', 'main', outside);
  if (program.ending !== 'complete') return;
  outside.isOver = true;
  await ctx.complete();
}

/** The agent that a program's calls go to. */
export async function answerCall(ctx, witness) {
  const { id, fails, asks } = ctx.message.parts[0].data;
  witness.callees.set(id, new Set(witness.callees.get(id)).add(ctx.task.id));
  const append = (text) => ctx.artifact(text, { name: `callee${id}`, artifactId: 'text', append: true });
  await ctx.step('begin', () => append(`${id} `));
  await append(asks ? (await ctx.ask('more', `?${id}`)).text : 'done');
  if (fails) await ctx.fail();
}

/** The text of each artifact, by the last run's own account. */
export function expectedArtifacts({ last }) {
  const texts = {};
  for (const { key, text, append } of last.writes) texts[key] = (append ? (texts[key] ?? '') : '') + text;
  return texts;
}
