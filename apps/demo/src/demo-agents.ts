import { randomUUID } from 'node:crypto';
import { defineAgent } from '@a2a/server';

const support = defineAgent({
  card: { name: 'Support', description: 'Has billing refund an order', version: '1.0.0' },
  resumable: true,
  async execute(ctx) {
    const refund = await ctx.call('refund', 'billing', ctx.text);
    await ctx.artifact(`Billing says: ${refund.text}`);
  },
});

const billing = defineAgent({
  card: { name: 'Billing', description: 'Refunds an order, once that is approved', version: '1.0.0' },
  resumable: true,
  async execute(ctx) {
    // Random, so that a step that ran twice would show.
    const reference = await ctx.step('open', () => randomUUID().slice(0, 8));
    const answer = await ctx.ask('approve', `Approve refund ${reference} for ${ctx.text}?`);
    if (answer.text !== 'yes') return ctx.complete('Nothing was refunded.');
    return ctx.artifact(`Refund ${reference} is paid, as ${answer.caller.id} approved.`);
  },
});

export const agents = { support, billing };
export { default } from './analyst-agent.js';
