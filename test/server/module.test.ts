import { Inject, Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { expect, test } from 'vitest';
import { freePort } from '@a2a/local';
import { A2aModule, A2aNode } from '@a2a/server';
import { client, textOf } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { CARD, embeddedOptions, embedNode, readiness, startApplication } from '../support/nodes.js';
import { testScope } from '../support/scope.js';

@Injectable()
class GreeterAgent {
  card = CARD;

  constructor(@Inject('GREETING') private greeting) {}

  execute(ctx) {
    return ctx.artifact(`${this.greeting}, ${ctx.text}`);
  }
}

@Module({ providers: [GreeterAgent, { provide: 'GREETING', useValue: 'Hello' }], exports: [GreeterAgent] })
class GreeterModule {}

const greetingOf = async (node) => textOf((await client(node).send('Ada')).artifacts[0]);

test("forRoot serves an injected agent from a user's application, whose guards and prefix leave the protocol alone", async () => {
  const imports = [
    GreeterModule,
    A2aModule.forRoot({ ...embeddedOptions(await createDatabase()), agent: GreeterAgent }),
  ];
  const app = await NestFactory.create({ module: class Host {}, imports }, new FastifyAdapter(), { logger: false });
  testScope().defer(() => app.close());
  await app
    .setGlobalPrefix('api')
    .useGlobalGuards({ canActivate: () => false })
    .listen(0, '127.0.0.1');
  const { addresses } = app.get(A2aNode);
  expect(await greetingOf(addresses)).toBe('Hello, Ada');
  expect((await fetch(`${addresses.adminUrl}/healthz`)).status).toBe(200);
  expect(await readiness(addresses)).toMatchObject({ status: 200, database: 'up', kafka: 'off' });
  await app.close();
  await expect(fetch(addresses.url)).rejects.toThrow('fetch failed');
});

test('forRootAsync takes its options from a factory', async () => {
  const database = await createDatabase();
  const module = A2aModule.forRootAsync({
    imports: [GreeterModule],
    inject: [GreeterAgent],
    useFactory: async (agent) => ({
      ...embeddedOptions(database),
      agent,
      publicUrl: 'https://agents.example.com',
      publicGrpcAddress: 'grpc.example.com:443',
    }),
  });
  const node = await startApplication(testScope(), module);
  expect(await greetingOf(node)).toBe('Hello, Ada');
  const card = await (await fetch(`${node.url}/.well-known/agent-card.json`)).json();
  const addresses = ['https://agents.example.com', 'https://agents.example.com', 'grpc.example.com:443'];
  expect(card.supportedInterfaces.map(({ url }) => url)).toEqual([...addresses, ...addresses]);
  expect(card.securitySchemes.apiKey.httpAuthSecurityScheme.scheme).toBe('Bearer');
});

test.each([
  [{ execute: undefined }, /execute/],
  [{ card: { name: 'Only a name' } }, /lacks description, version/],
  [{ card: { ...CARD, skills: [{ name: 'n', description: 'd' }] } }, /lacks skills\[0\]\.id/],
  [{ card: { ...CARD, version: 1 } }, /version.*expected string/],
  [
    { card: { ...CARD, supportedInterfaces: [{ protocolBinding: 'WEBSOCKET' }] } },
    /advertises the transport "WEBSOCKET"/,
  ],
  [
    { card: { ...CARD, supportedInterfaces: [{ protocolBinding: 'GRPC', protocolVersion: '2.0' }] } },
    /advertises A2A 2\.0/,
  ],
  [{ card: { ...CARD, capabilities: { extendedAgentCard: true } } }, /advertises an extended card/],
])('the agent %j stops start-up', async (agent, cause) => {
  await expect(embedNode(testScope(), await createDatabase(), { execute() {}, ...agent })).rejects.toThrow(cause);
});

test.each(['httpPort', 'grpcPort', 'adminPort'])(
  'a start that fails on its %s leaves no port or lease behind',
  async (option) => {
    const scope = testScope();
    const database = await createDatabase();
    const agent = { execute() {} };
    const taken = new URL((await embedNode(scope, database, agent)).url).port;
    const ports = { httpPort: await freePort(), grpcPort: await freePort(), adminPort: await freePort() };
    await expect(embedNode(scope, database, agent, { ...ports, [option]: taken })).rejects.toThrow(
      `Cannot listen on 127.0.0.1:${taken}`,
    );
    expect(await database.query('SELECT id FROM a2a.leases')).toHaveLength(1);
    expect((await embedNode(scope, database, agent, ports)).url).toContain(ports.httpPort);
  },
);
