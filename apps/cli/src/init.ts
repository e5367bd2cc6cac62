import { writeFile } from 'node:fs/promises';
import { ExitError, EXIT, type OutputOptions, print } from './output.js';

const AGENT = `{
  card: {
    name: 'Shouter',
    description: 'Repeats a text in capitals, word by word',
    version: '1.0.0',
    skills: [{ id: 'shout', name: 'Shout', description: 'Repeats a text in capitals', tags: ['text'] }],
  },
  resumable: true, // if its node dies, another carries on from the last finished step
  async execute(ctx) {
    if (ctx.text === '') return ctx.requireInput('What should I shout?');
    await ctx.working('Shouting');
    await ctx.step('shout', async () => {
      for (const word of ctx.text.split(' ')) {
        await ctx.artifact(\`\${word.toUpperCase()} \`, { artifactId: 'shout', append: true });
      }
    });
  },
}`;

export async function init(file: string | undefined, options: OutputOptions): Promise<void> {
  const path = file ?? 'agent.mjs';
  if (!/\.m?[jt]s$/.test(path)) throw new ExitError(EXIT.usage, 'The name must end in .mjs, .js, .mts or .ts');
  const source = path.endsWith('ts')
    ? `import { defineAgent } from 'a2a-cluster';\n\nexport default defineAgent(${AGENT});\n`
    : `export default ${AGENT};\n`;
  await writeFile(path, source, { flag: 'wx' }).catch((error: unknown) => {
    throw (error as NodeJS.ErrnoException).code === 'EEXIST'
      ? new Error(`${path} exists already, and is left as it is`)
      : error;
  });
  print(options, { file: path }, `Wrote ${path}. Run it with: npx a2a-cluster dev${file ? ` ${path}` : ''}`);
}
