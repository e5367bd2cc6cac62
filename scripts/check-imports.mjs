// Imports point one way: protocol <- runtime <- the adapters <- server <- apps. Adapters do not import each other.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import ts from 'typescript';

const LAYERS = {
  protocol: 0,
  runtime: 1,
  auth: 2,
  console: 2,
  kafka: 2,
  local: 2,
  postgres: 2,
  push: 2,
  sdk: 2,
  telemetry: 2,
  transport: 2,
  server: 3,
};
const APPS = 4;
/** Each driver stays behind its one adapter. */
const DRIVERS = { kafkajs: 'kafka', pg: 'postgres', '@grpc/grpc-js': 'transport' };

function problemWith(file, specifier) {
  const [root, name] = file.split(sep);
  const layer = root === 'apps' ? APPS : LAYERS[name];
  if (layer === undefined) return 'its library has no layer';
  if (specifier.startsWith('.')) {
    return join(dirname(file), specifier).startsWith(join(root, name, sep)) ? undefined : 'reaches out of its library';
  }
  if (specifier.startsWith('@a2a/')) return LAYERS[specifier.slice(5)] < layer ? undefined : 'points the wrong way';
  const home = DRIVERS[specifier];
  return home && root === 'libs' && name !== home ? `belongs in libs/${home}` : undefined;
}

const files = ['apps', 'libs']
  .flatMap((root) => readdirSync(root, { recursive: true }).map((path) => join(root, path)))
  .filter((file) => /\.tsx?$/.test(file));

for (const file of files) {
  for (const { fileName } of ts.preProcessFile(readFileSync(file, 'utf8')).importedFiles) {
    const problem = problemWith(file, fileName);
    if (!problem) continue;
    console.error(`${file}: the import of ${fileName} ${problem}`);
    process.exitCode = 1;
  }
}
console.log(`Checked the imports of ${files.length} files.`);
