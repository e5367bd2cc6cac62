import { pino } from 'pino';
import { readSettings } from '@a2a/server';
import { PrometheusMetrics } from '@a2a/telemetry';
import { assemble } from '../../libs/server/src/assemble.js';
import { connect } from '../../libs/server/src/storage.js';
import { message, textOf } from '../support/client.js';
import { KEYS } from '../support/keys.js';
import { CARD, embeddedOptions } from '../support/nodes.js';

/**
 * A real engine on real PostgreSQL whose runs can be cut one by one, so that thousands of cuts share a process.
 * A cut comes just before a commit, when the run has acted on all that it could. To "kill" is to lose that commit and
 * leave the turn under a dead lease. "handOver" and "evict" are the two stages of a drain.
 */
export async function startCuttingNode(scope, database, executors) {
  const options = {
    ...embeddedOptions(database),
    nodeId: 'cutter',
    maxAttempts: 1000,
    maxTurns: 100_000,
    leaseMs: 60_000,
  };
  const settings = readSettings({ ...options, maxBlockMs: 0, databasePoolSize: 20, maxRequestsPerCaller: 100_000 }, {});
  const opened = await connect(settings);
  scope.defer(opened.close);
  const plans = new Map();
  const errors = [];
  const admin = async (text, values) => opened.retention.pool.query(text, values);

  /** Whether the write goes ahead. */
  async function survives({ taskId, create, entries, answersAsOf }) {
    const plan = plans.get(create?.contextId ?? taskId);
    if (create) plans.set(taskId, plan);
    if (!plan || answersAsOf || entries.some(({ value }) => value.run ?? value.release ?? value.turn)) return true;
    if (plan.commits++ !== plan.cuts[0]?.at) return true;
    const { how } = plan.cuts.shift();
    plan.commits = 0;
    if (how !== 'kill') {
      for (const run of runtime.host.runs) if (run.parts.facts.ids.taskId === taskId) run[how]();
      return true;
    }
    await admin(`UPDATE a2a.tasks SET lease = 'dead' WHERE id = $1`, [taskId]);
    return false;
  }
  const commit = opened.store.commit.bind(opened.store);
  opened.store.commit = async (writes) => {
    const fates = await Promise.all(writes.map(survives));
    return commit(writes.filter((_write, index) => fates[index]));
  };
  const remember = opened.memoryStore.write.bind(opened.memoryStore);
  opened.memoryStore.write = async (memory, change, write) =>
    (await survives(write)) ? remember(memory, change, write) : new Map();
  const begin = opened.transactions.begin.bind(opened.transactions);
  opened.transactions.begin = async () => {
    const transaction = await begin();
    const commitWith = transaction.commitWith.bind(transaction);
    transaction.commitWith = async (write) => ((await survives(write)) ? commitWith(write) : new Map());
    return transaction;
  };

  const log = pino({ level: 'error' }, { write: (line) => errors.push(JSON.parse(line)) });
  const parts = {
    executors: new Map(
      Object.entries(executors).map(([key, executor]) => [key, { card: CARD, resumable: true, ...executor }]),
    ),
    authorization: new options.authorization(),
    authenticators: [],
  };
  const { runtime } = assemble(settings, parts, opened, () => ({}), { log, metrics: new PrometheusMetrics() });
  await runtime.start();
  scope.defer(() => runtime.drain().then(() => runtime.stop()));
  await admin(`UPDATE a2a.leases SET steady_since = now() - interval '1 hour'`, []);
  await runtime.takeWork();

  const call = async (operation, params, headers) => {
    const incoming = {
      header: (name) => ({ authorization: `Bearer ${KEYS.alice}`, ...headers })[name],
      hangUp: AbortSignal.timeout(120_000),
      decode: async () => ({ operation, params, version: '1.0' }),
    };
    return (await runtime.gateway.call(incoming)).reply;
  };
  return {
    errors,
    query: admin,
    /**
     * Each cut is `{ how, at }`, and counts the commits since the last, those of callees too. `answerTo` gives the answer
     * to a question, if it has one. Gives what a subscriber saw, and the task.
     */
    async run(contextId, cuts, { text = 'go', tenant = '', answerTo }) {
      const plan = { cuts: [...cuts], commits: 0 };
      plans.set(contextId, plan);
      const send = (said, extra) =>
        call('SendMessage', { tenant, message: message(said, extra), configuration: { returnImmediately: true } });
      const { id } = (await send(text, { contextId })).result.task;
      const events = [];
      for await (const batch of (await call('SubscribeToTask', { tenant, id }, { 'last-event-id': '1' })).stream) {
        for (const { value } of batch.events) {
          events.push(value);
          const { state, message: question } = value.statusUpdate?.status ?? {};
          const answer = state === 'TASK_STATE_INPUT_REQUIRED' && (await answerTo(textOf(question)));
          // The turn may have ended without it.
          if (answer)
            await send(answer, { taskId: id }).catch(
              (error) => error.reason === 'UNSUPPORTED_OPERATION' || Promise.reject(error),
            );
        }
      }
      const { result: task } = await call('GetTask', { tenant, id });
      for (const key of [contextId, task.id]) plans.delete(key);
      return { events, task, commits: plan.commits, cutsMade: cuts.length - plan.cuts.length };
    },
  };
}
