import { readdirSync, readFileSync } from 'node:fs';

/** The manual's code blocks in one language. */
export function codeBlocks(language) {
  const pages = [
    'README.md',
    ...readdirSync('docs')
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ];
  return pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/^```(\w+)\n([^]*?)^```/gm)]
      .filter(([, name]) => name === language)
      .map(([, , code]) => ({ page, code })),
  );
}
