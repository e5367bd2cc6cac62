import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** The file in which agents in other processes note what they do, with `fixtures/witness.mjs`. */
export function createWitness(scope) {
  const folder = mkdtempSync(join(tmpdir(), 'a2a-witness-'));
  scope.defer(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'witness.jsonl');
  writeFileSync(file, '');
  return {
    settings: { WITNESS_FILE: file },
    /** In the order of writing. A line that is still being written is left out. */
    read: () =>
      readFileSync(file, 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
  };
}
