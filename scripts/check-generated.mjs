// Generates into a temporary folder and compares, so that the check changes no file.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const GENERATED = 'libs/protocol/src/generated';
const fresh = mkdtempSync(join(tmpdir(), 'a2a-generated-'));
try {
  execFileSync('buf', ['generate', '--output', fresh], { stdio: 'inherit' });
  execFileSync(
    'git',
    ['--no-pager', 'diff', '--no-index', '--stat', '--exit-code', GENERATED, join(fresh, GENERATED)],
    { stdio: 'inherit' },
  );
  console.log('The generated code is current.');
} catch {
  console.error('The generated code does not match proto/: run "npm run generate".');
  process.exitCode = 1;
} finally {
  rmSync(fresh, { recursive: true });
}
