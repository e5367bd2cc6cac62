import { type AddressInfo, isIPv6 } from 'node:net';
import { Module, type ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { MAX_REQUEST_BYTES, messageOf } from '@a2a/protocol';
import { atMost, Gateway } from '@a2a/runtime';
import { GrpcTransport } from './grpc/grpc-transport.js';
import { CardController } from './http/card.controller.js';
import { HttpErrorFilter } from './http/http-error.filter.js';
import { JsonRpcController } from './jsonrpc/json-rpc.controller.js';
import { RestController } from './rest/rest.controller.js';

/** How long the last replies get to leave before their connections are closed. */
const CLOSE_GRACE_MS = 2000;

export interface Listener {
  readonly port: number;
  readonly close: () => Promise<void>;
}

@Module({})
class ListenerModule {}

export function hostAndPort(host: string, port: number): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/**
 * Each port is a Nest application of its own, so that a host application's adapter, pipes, guards and prefix
 * cannot change the protocol.
 */
export function createHttpApp(
  metadata: ModuleMetadata,
  adapter = new FastifyAdapter(),
): Promise<NestFastifyApplication> {
  return NestFactory.create({ module: ListenerModule, ...metadata }, adapter, {
    bodyParser: false,
    abortOnError: false,
  });
}

export async function listenHttp(app: NestFastifyApplication, host: string, port: number): Promise<Listener> {
  const server = app.getHttpServer();
  const close = async (): Promise<void> => {
    const closing = app.close();
    // A connection whose last reply leaves after the close began would otherwise wait out its keep-alive.
    const sweeper = setInterval(() => {
      server.closeIdleConnections();
    }, 20);
    await atMost(CLOSE_GRACE_MS, closing);
    clearInterval(sweeper);
    server.closeAllConnections();
    await closing;
  };
  try {
    await app.listen(port, host);
  } catch (error) {
    await close();
    throw new Error(`Cannot listen on ${hostAndPort(host, port)}: ${messageOf(error)}`, { cause: error });
  }
  return { port: (server.address() as AddressInfo).port, close };
}

/** Serves the card, JSON-RPC and REST on one port, and gRPC on another. */
export async function listenA2a(
  gateway: Gateway,
  { host, httpPort, grpcPort }: { host: string; httpPort: number; grpcPort: number },
): Promise<Listener & { readonly grpcPort: number }> {
  const filter = new HttpErrorFilter(gateway);
  const adapter = new FastifyAdapter({
    bodyLimit: MAX_REQUEST_BYTES,
    // Validation names the limit on ids, where the router would only say 414.
    routerOptions: { maxParamLength: 16 * 1024 },
    return503OnClosing: false,
    frameworkErrors: (error: Error, request: FastifyRequest, reply: FastifyReply) => {
      filter.answer(error, request, reply);
    },
  });
  // Bodies stay bytes until their sender is known.
  adapter.getInstance().removeAllContentTypeParsers();
  adapter.getInstance().addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => {
    done(null, body);
  });
  const controllers = [CardController, JsonRpcController, RestController];
  const app = await createHttpApp({ controllers, providers: [{ provide: Gateway, useValue: gateway }] }, adapter);
  app.useGlobalFilters(filter);

  const strategy = new GrpcTransport(gateway, hostAndPort(host, grpcPort), CLOSE_GRACE_MS);
  app.connectMicroservice({ strategy });
  try {
    await app.startAllMicroservices();
  } catch (error) {
    await app.close();
    throw new Error(`Cannot listen on ${hostAndPort(host, grpcPort)}: ${messageOf(error)}`, { cause: error });
  }
  return { ...(await listenHttp(app, host, httpPort)), grpcPort: strategy.port };
}
