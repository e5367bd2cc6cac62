import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { freePort, isPortFree } from '@a2a/local';

const BUILT = new URL('../../dist/libs/local/src/free-port.js', import.meta.url);

test('a port that nothing listens on yet is not given again, in this process or another', async () => {
  const firsts = await Promise.all(Array.from({ length: 100 }, () => freePort(4)));
  const ours = firsts.flatMap((first) => [first, first + 1, first + 2, first + 3]);
  const script = `import { freePort } from '${BUILT}';
    console.log(JSON.stringify(await Promise.all(Array.from({ length: 600 }, () => freePort()))));`;
  const theirs = JSON.parse(execFileSync(process.execPath, ['--input-type=module', '--eval', script]));
  expect(new Set([...ours, ...theirs]).size).toBe(1000);
  expect(await isPortFree(ours[0])).toBe(true);
});
