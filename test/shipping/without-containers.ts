import { chownSync, cpSync, chmodSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fetch, Agent } from 'undici';
import { expect } from 'vitest';
import { Child, freePort, LocalKafka, LocalPostgres, whenListening } from '@a2a/local';
import { query } from '../support/query.mjs';
import { temporaryFolder } from './shell.js';

/**
 * Runs a deployment's containers as processes, each with its own arguments and environment.
 * `localize` is all that differs from the real thing: addresses and paths.
 */
export async function runDeployment(scope, image, secretsFolder, { postgres, kafka, nodes }) {
  const secrets = temporaryFolder(scope);
  cpSync(secretsFolder, secrets, { recursive: true });
  chmodSync(secrets, 0o755);
  if (process.getuid() === 0)
    for (const name of ['.', ...readdirSync(join(secrets, 'postgres'))])
      chownSync(join(secrets, 'postgres', name), 65_534, 65_534);

  const database = await LocalPostgres.start();
  scope.defer(() => database.remove());
  const ports = { 9092: await freePort(), 9093: await freePort(), 9094: await freePort() };
  const localize = (text) =>
    String(text)
      .replace(/^\/app\b/, image.workdir)
      .replace(/(^|=)\/secrets\b/, `$1${secrets}`)
      .replace('@postgres:5432', `@localhost:${database.port}`)
      .replace(/(?:kafka|localhost|0\.0\.0\.0):(909[234])/g, (_address, port) => `127.0.0.1:${ports[port]}`)
      .replace(/^0\.0\.0\.0$/, '127.0.0.1');

  const urlFile = join(secrets, 'node/database-url');
  writeFileSync(urlFile, localize(readFileSync(urlFile, 'utf8')));

  // What the postgres image does with its variables.
  await query(database.url(), `CREATE DATABASE ${postgres.env.POSTGRES_USER}`);
  await query(
    database.url(),
    `ALTER USER ${postgres.env.POSTGRES_USER} PASSWORD '${readFileSync(localize(postgres.env.POSTGRES_PASSWORD_FILE), 'utf8')}'`,
  );
  await database.stop();
  await database.resume(postgres.args.map(localize));

  // And Apache's image with its own.
  const properties = Object.entries(kafka.env).map(([name, value]) => [
    name.slice('KAFKA_'.length).toLowerCase().replaceAll('_', '.'),
    localize(value),
  ]);
  const broker = await LocalKafka.start(ports[9092], Object.fromEntries(properties));
  scope.defer(() => broker.remove());

  function run({ entrypoint, args, env }, extra = {}) {
    const variables = Object.entries({ ...image.env, ...env }).map(([name, value]) => [name, localize(value)]);

    const [command, ...rest] = [...(entrypoint ?? image.entrypoint), ...(args ?? image.cmd)].map(localize);
    const child = new Child(command, rest, {
      cwd: image.workdir,
      env: { PATH: process.env.PATH, ...Object.fromEntries(variables), ...extra },
    });
    scope.defer(() => child.stop('SIGKILL'));
    return child;
  }

  const dispatcher = new Agent({ connect: { ca: readFileSync(join(secrets, 'client/ca.crt')) } });
  scope.defer(() => dispatcher.destroy());
  const running = await Promise.all(
    nodes.map((node) => whenListening(run(node, { A2A_HTTP_PORT: '0', A2A_GRPC_PORT: '0', A2A_ADMIN_PORT: '0' }))),
  );
  const admin = (node, path) => fetch(node.adminUrl + path, { dispatcher });
  for (const node of running)
    await expect
      .poll(async () => (await admin(node, '/readyz')).json(), { timeout: 60_000 })
      .toMatchObject({ kafka: 'up' });
  const headers = { authorization: `Bearer ${readFileSync(join(secrets, 'node/operator-key'), 'utf8')}` };
  for (const path of ['/console', '/console/api/cluster'])
    expect((await fetch(running[0].adminUrl + path, { dispatcher, headers })).status).toBe(200);
  return { running, run, admin, database, broker };
}
