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
    const step = (name, work, fields) =>
      ctx.step(name, async () => {
        const mark = nonce();
        witness(ctx, { step: name, mark, runBegan, ...fields });
        return (await work(mark)) ?? mark;
      });
    /** Gives the mark of each chunk. The second comes from an inner step, and so may be an earlier run's. */
    const write = (name) =>
      step(name, async (own) => {
        const marks = [];
        for (let chunk = 0; chunk < chunks; chunk++) {
          const append = (mark) => ctx.artifact(`${name}.${chunk}:${mark} `, { artifactId: 'text', append: true });
          marks.push(chunk === 1 ? await step(`${name} inner`, append) : await append(own).then(() => own));
          await sleep(pauseMs);
        }
        return marks;
      });
    /** Nobody awaits the loser. */
    const shop = async (name) => {
      const ask = (side) => step(`${name} ${side}`, () => sleep(Math.random() * pauseMs)).then(() => side);
      const side = await Promise.race([ask('east'), ask('west')]);
      await step(`${name} buy ${side}`, () => {}, { bought: side, on: turn });
      await ctx.artifact(`${side} `, { artifactId: 'bought', append: true });
      return side;
    };
    const results = [];
    const writeAll = async () => {
      for (let index = 0; index < steps; index++) results.push(await write(`${turn}.${index}`));
    };
    const [side] = await Promise.all([shop(String(turn)), writeAll()]);
    const effect = await ctx.transaction('effect', async (manager) => {
      const mark = nonce();
      await manager.query('INSERT INTO effects VALUES ($1, $2, $3)', [ctx.task.id, turn, mark]);
      await sleep(pauseMs);
      return mark;
    });
    await ctx.artifact(JSON.stringify({ results, side, effect }), { artifactId: `summary-${turn}` });
    if (!isLast) await ctx.requireInput('More?');
  },
  onCancel: (ctx) => witness(ctx, { cleanedUp: true }),
};

export default { tenants: { resumable: { ...agent, resumable: true }, plain: agent } };
