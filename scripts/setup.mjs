// Makes a clone ready to run: installs when the lock file has changed, and builds when the source has.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

function runWhenChanged(inputs, stamp, command) {
  const hash = createHash('sha256');
  for (const file of inputs) hash.update(file).update(readFileSync(file));
  const digest = hash.digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;
  console.error(`> ${command}`);
  const { status } = spawnSync(command, { shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
  writeFileSync(stamp, digest);
}

const sources = ['apps', 'libs']
  .flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }))
  .filter((entry) => entry.isFile())
  .map((entry) => join(entry.parentPath, entry.name))
  .sort();

// npm's `prepare` step has installed already. It runs twice for an install from Git, and before every pack.
if (!process.argv.includes('--no-install')) {
  runWhenChanged(
    ['package-lock.json'],
    'node_modules/.installed',
    'npm ci --include=dev --ignore-scripts --loglevel=error',
  );
}
runWhenChanged(
  [...sources, 'package-lock.json', 'tsconfig.json', 'nest-cli.json'],
  'dist/.built',
  'npm run --silent build',
);
