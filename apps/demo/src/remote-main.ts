// The demo's client alone, against two nodes that are already running behind TLS.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '@a2a/protocol';
import { crossNodes } from './acts.js';
import { type Transport, TRANSPORTS } from './demo-client.js';

async function runDemo([keyFolder, httpA, grpcA, httpB, grpcB]: string[]): Promise<void> {
  if (!keyFolder || !httpA || !grpcA || !httpB || !grpcB)
    throw new Error("Give the folder of keys, then each node's HTTP and gRPC host:port");
  const keyOf = (name: string): string => readFileSync(join(keyFolder, `${name}.key`), 'utf8');
  const stage = {
    a: { url: `https://${httpA}`, grpcAddress: grpcA },
    b: { url: `https://${httpB}`, grpcAddress: grpcB },
    keys: { alice: keyOf('alice'), bob: keyOf('bob') },
  };
  for (const transport of Object.keys(TRANSPORTS) as Transport[]) await crossNodes(stage, transport);
  console.log('\nEvery check passed.');
}

await runDemo(process.argv.slice(2)).catch((error: unknown) => {
  console.error(`\nThe demo failed. ${messageOf(error)}`);
  process.exitCode = 1;
});
// The official gRPC client has no way to close its channel.
process.exit();
