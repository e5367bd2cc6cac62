import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { AgentCard, verifyAgentCardSignature } from '@a2a-js/sdk';
import { fromBinary } from '@bufbuild/protobuf';
import { FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import * as grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { protoPath } from 'grpc-health-check';
import { beforeAll, expect, test, vi } from 'vitest';
import { client, collect, message } from '../support/client.js';
import { startCues } from '../support/cues.js';
import { createDatabase } from '../support/database.js';
import { KEYS } from '../support/keys.js';
import { spawnNode } from '../support/nodes.js';
import { suiteScope, testScope } from '../support/scope.js';

const ORIGIN = 'https://app.example.com';
const REFLECTION = 'node_modules/@grpc/reflection/build/proto/grpc/reflection/v1/reflection.proto';
const scope = suiteScope();
let node, database;

beforeAll(async () => {
  const folder = mkdtempSync(join(tmpdir(), 'a2a-card-'));
  scope.defer(() => rmSync(folder, { recursive: true }));
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(join(folder, 'key.pem'), privateKey.export({ type: 'pkcs8', format: 'pem' }));
  database = await createDatabase();
  node = await spawnNode(scope, database, {
    A2A_CARD_SIGNING_KEY_FILE: join(folder, 'key.pem'),
    A2A_CORS_ORIGINS: ORIGIN,
  });
});

const fetchCard = (headers) => fetch(`${node.url}/.well-known/agent-card.json`, { headers });

function grpcClient({ grpcAddress }, file, pick) {
  const Service = pick(grpc.loadPackageDefinition(loadSync(file, { enums: String })).grpc);
  const service = new Service(grpcAddress, grpc.credentials.createInsecure());
  testScope().defer(() => service.close());
  return service;
}

test('one card serves both generations', async () => {
  expect(await (await fetchCard()).json()).toMatchObject({
    supportedInterfaces: ['1.0', '1.0', '1.0', '0.3', '0.3', '0.3'].map((protocolVersion) => ({ protocolVersion })),
    protocolVersion: '0.3.0',
    url: node.url,
    preferredTransport: 'JSONRPC',
    supportsAuthenticatedExtendedCard: true,
  });
});

test('the card can be cached and revalidated', async () => {
  const { headers } = await fetchCard();
  expect(headers.get('cache-control')).toBe('public, max-age=300');
  expect(Date.parse(headers.get('last-modified'))).toBeLessThanOrEqual(Date.now());
  expect((await fetchCard({ 'if-none-match': headers.get('etag') })).status).toBe(304);
  expect((await fetchCard({ 'if-none-match': '"other"' })).status).toBe(200);
});

test('the official SDK verifies both cards, as sent and as parsed, and no changed one', async () => {
  // It reports each signature that does not hold.
  vi.spyOn(console, 'debug').mockImplementation(() => {});
  const verify = verifyAgentCardSignature(async (kid, jku) =>
    (await (await fetch(jku)).json()).keys.find((key) => key.kid === kid),
  );
  for (const sent of [await (await fetchCard()).json(), await client(node, 'grpc').call('GetExtendedAgentCard')]) {
    for (const card of [sent, AgentCard.fromJSON(sent)]) {
      await verify(card);
      await expect(verify({ ...card, name: 'Other' })).rejects.toThrow('No valid signatures');
    }
  }
});

test('only a named origin may read replies and streams', async () => {
  const allowedFor = async (origin, method, path, headers, body) => {
    const response = await fetch(node.url + path, { method, headers: { origin, ...headers }, body });
    await response.text();
    return response.headers.get('access-control-allow-origin');
  };
  const headers = { authorization: `Bearer ${KEYS.alice}`, 'a2a-version': '1.0', 'content-type': 'application/json' };
  const requests = [
    ['OPTIONS', '/message:send', { 'access-control-request-method': 'POST' }],
    ['POST', '/message:stream', headers, JSON.stringify({ message: message('hello') })],
    ['GET', '/tasks', {}],
    ['GET', '/.well-known/agent-card.json', {}],
  ];
  for (const request of requests) {
    expect(await allowedFor(ORIGIN, ...request)).toBe(ORIGIN);
    expect(await allowedFor('https://other.example.com', ...request)).toBeNull();
  }
});

test('gRPC health follows readiness', async () => {
  const draining = await spawnNode(testScope(), database);
  const cues = await startCues(testScope());
  cues.hold('hold');
  await client(draining).start('hold', cues.extra);
  await cues.reached('hold');
  const health = grpcClient(draining, protoPath, (root) => root.health.v1.Health);
  const status = async () => (await promisify(health.check.bind(health))({ service: '' })).status;
  await expect.poll(status).toBe('SERVING');
  const watched = [];
  health
    .watch({ service: '' })
    .on('data', (update) => watched.push(update.status))
    .on('error', () => {});
  await expect.poll(() => watched).toEqual(['SERVING']);
  void draining.child.stop('SIGTERM');
  await expect.poll(() => watched).toEqual(['SERVING', 'NOT_SERVING']);
});

test('gRPC reflection lists the services, and describes one with all that it imports', async () => {
  const call = grpcClient(node, REFLECTION, (root) => root.reflection.v1.ServerReflection).serverReflectionInfo();
  call.write({ listServices: '*' });
  call.end({ fileContainingSymbol: 'lf.a2a.v1.A2AService' });
  const [listed, described] = await collect(call);
  expect(listed.listServicesResponse.service.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['lf.a2a.v1.A2AService', 'a2a.v1.A2AService', 'grpc.health.v1.Health']),
  );
  const files = described.fileDescriptorResponse.fileDescriptorProto.map((bytes) =>
    fromBinary(FileDescriptorProtoSchema, bytes),
  );
  expect(files[0].service[0].method).toHaveLength(11);
  expect(files.map(({ name }) => name)).toEqual(expect.arrayContaining(files.flatMap(({ dependency }) => dependency)));
});
