import { randomBytes } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const nonce = () => randomBytes(3).toString('hex');

/** What really ran, written past the database so that no rollback can hide it. */
function witness(ctx, fields) {
  appendFileSync(process.env.CHAOS_WITNESS, `${JSON.stringify({ task: ctx.task.id, ...fields })}\n`);
}

const agent = {
  card: { name: 'Chaos', description: 'Streams a different text on every run', version: '1.0.0' },
  async execute(ctx) {
    const { turn, isLast, steps, chunks, pauseMs } = JSON.parse(ctx.text);
    // The monotonic clock is the same in every process of a machine.
    const runBegan = Number(process.hrtime.bigint() / 1000n);
    witness(ctx, { turn, runBegan });
    await ctx.working(`Turn ${turn}`);
    const results = [];
    for (let index = 0; index < steps; index++) {
      const step = `${turn}.${index}`;
      const write = async () => {
        const mark = nonce();
        witness(ctx, { step, mark, runBegan });
        for (let chunk = 0; chunk < chunks; chunk++) {
          await ctx.artifact(`${step}.${chunk}:${mark} `, { artifactId: 'text', append: true });
          await sleep(pauseMs);
        }
        return mark;
      };
      results.push(await ctx.step(step, write));
    }
    const effect = await ctx.transaction('effect', async (manager) => {
      const mark = nonce();
      await manager.query('INSERT INTO effects VALUES ($1, $2, $3)', [ctx.task.id, turn, mark]);
      await sleep(pauseMs);
      return mark;
    });
    await ctx.artifact(JSON.stringify({ results, effect }), { artifactId: `summary-${turn}` });
    if (!isLast) await ctx.requireInput('More?');
  },
  onCancel: (ctx) => witness(ctx, { cleanedUp: true }),
};

export default { tenants: { resumable: { ...agent, resumable: true }, plain: agent } };
