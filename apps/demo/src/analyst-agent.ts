import { defineAgent } from '@a2a/server';
import { describeSentence, sentencesOf, summarize } from './text-analysis.js';

export default defineAgent({
  card: {
    name: 'Analyst',
    description: 'Asks for a text, and streams an analysis of it',
    version: '1.0.0',
    skills: [
      { id: 'analyze', name: 'Analyze a text', description: 'Counts words, sentence by sentence', tags: ['text'] },
    ],
  },
  resumable: true,
  async execute(ctx) {
    if (ctx.task.history?.length === 1) return ctx.requireInput('Which text should I analyze?');
    const sentences = sentencesOf(ctx.text);
    const report = { artifactId: 'analysis', append: true };
    await ctx.working(`Reading ${sentences.length} sentences`);
    for (const [index, sentence] of sentences.entries()) {
      await ctx.step(`sentence-${index}`, () => ctx.artifact(describeSentence(sentence, index), report));
    }
    return ctx.step('summary', () => ctx.artifact(summarize(ctx.text), { ...report, lastChunk: true }));
  },
});
