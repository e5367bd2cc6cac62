import { expect, test } from 'vitest';
import { describeWithKafka } from '../support/kafka.js';
import { seeded } from '../support/random.js';
import { inject, NODE_FAULTS, SERVICE_FAULTS } from './faults.js';
import { runUnderLoad } from './run-chaos.js';

const isLong = import.meta.env.MODE === 'chaos';
const seed = Number(process.env.CHAOS_SEED ?? 1);
const goal = {
  tasks: Number(process.env.CHAOS_TASKS ?? (isLong ? 5000 : 200)),
  faults: Number(process.env.CHAOS_FAULTS ?? (isLong ? 200 : 10)),
};
const TIME_LIMIT_MS = 180_000 + 300 * goal.tasks + 4000 * goal.faults;

describeWithKafka('chaos', () => {
  test(
    `no promise is broken in ${goal.tasks} tasks and ${goal.faults} faults of every kind (seed ${seed})`,
    async ({ signal }) => {
      const counts = {};
      const total = () => Object.values(counts).reduce((sum, count) => sum + count, 0);
      const { violations, figures } = await runUnderLoad({ seed }, async (cluster, tasksDone) => {
        const progress = setInterval(
          () => isLong && process.stdout.write(`${tasksDone()} tasks, ${total()} faults\n`),
          30_000,
        );
        const lane = (faults, offset) => {
          const isEnough = () =>
            signal.aborted ||
            (tasksDone() >= goal.tasks && total() >= goal.faults && Object.keys(faults).every((name) => counts[name]));
          return inject(faults, cluster, seeded(seed + offset), counts, isEnough);
        };
        await Promise.all([lane(NODE_FAULTS, 0), lane(SERVICE_FAULTS, 1000)]).finally(() => clearInterval(progress));
      });
      process.stdout.write(
        `${JSON.stringify({ seed, ...figures, faults: total(), ...counts, violations: violations.length })}\n`,
      );
      expect(violations.slice(0, 20)).toEqual([]);
      for (const name of ['lostRuns', 'retries', 'droppedRuns', 'nestedCallees', 'memoryUpdates', 'limitedTurns'])
        expect(figures[name], name).toBeGreaterThan(0);
    },
    TIME_LIMIT_MS,
  );
});
