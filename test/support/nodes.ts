import { fileURLToPath } from 'node:url';
import { NestFactory } from '@nestjs/core';
import { pino } from 'pino';
import { Child, spawnServe, whenListening } from '@a2a/local';
import { A2aModule, A2aNode, OwnerAuthorization } from '@a2a/server';
import { API_KEYS } from './keys.js';

export const CLI = fileURLToPath(new URL('../../dist/apps/cli/src/main.js', import.meta.url));
export const ENCRYPTION_KEY = Buffer.alloc(32, 7).toString('base64');
export const CARD = { name: 'Test', description: 'An agent for tests', version: '1.0.0' };

export const fixture = (name) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));

export const baseSettings = (database) => ({
  A2A_DATABASE_URL: database.url,
  A2A_API_KEYS: API_KEYS,
  A2A_ENCRYPTION_KEYS: ENCRYPTION_KEY,
  A2A_PUSH_ALLOW: '127.0.0.1',
});

/** A node in a process of its own, from the build. */
export async function spawnNode(scope, database, settings = {}, agent = fixture('agent.mjs')) {
  const child = spawnServe(CLI, agent, { ...baseSettings(database), ...settings });
  scope.defer(() => child.stop('SIGKILL'));
  return whenListening(child);
}

export async function spawnKafkaNode(scope, database, settings, agent) {
  const node = await spawnNode(scope, database, settings, agent);
  await node.child.lineWith('Kafka is connected');
  return node;
}

export function embeddedOptions(database, logs = []) {
  return {
    databaseUrl: database.url,
    apiKeys: API_KEYS,
    encryptionKeys: ENCRYPTION_KEY,
    pushAllow: '127.0.0.1',
    httpPort: 0,
    grpcPort: 0,
    adminPort: 0,
    drainMs: 0,
    authorization: OwnerAuthorization,
    logger: pino({}, { write: (line) => logs.push(JSON.parse(line)) }),
  };
}

export async function startApplication(scope, module) {
  const app = await NestFactory.createApplicationContext(module, { logger: false, abortOnError: false });
  let closing;
  const close = () => (closing ??= app.close());
  scope.defer(close);
  return { ...app.get(A2aNode).addresses, close };
}

/** A node in this process, so that its agent can share the test's variables. */
export async function embedNode(scope, database, agent, options = {}) {
  const logs = [];
  const module = A2aModule.forRoot({ ...embeddedOptions(database, logs), agent: { card: CARD, ...agent }, ...options });
  return { ...(await startApplication(scope, module)), logs };
}

export async function runCommand(settings, ...args) {
  const child = new Child(process.execPath, [CLI, ...args], {
    env: { NODE_OPTIONS: process.env.NODE_OPTIONS, ...settings },
  });
  return { code: await child.exited, output: child.lines.join('\n') };
}

export async function readiness(node) {
  const response = await fetch(`${node.adminUrl}/readyz`);
  return { status: response.status, ...(await response.json()) };
}
