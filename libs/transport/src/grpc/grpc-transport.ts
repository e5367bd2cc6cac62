import { promisify } from 'node:util';
import type { DescMethod } from '@bufbuild/protobuf';
import * as grpc from '@grpc/grpc-js';
import { type CustomTransportStrategy, Server } from '@nestjs/microservices';
import { A2AService, MAX_REQUEST_BYTES } from '@a2a/protocol';
import { atMost, type Gateway } from '@a2a/runtime';
import { serveStream, serveUnary } from './grpc-calls.js';

/** Serves the generated service definition. Nest's own gRPC transport has no backpressure. */
export class GrpcTransport extends Server implements CustomTransportStrategy {
  port = 0;
  private readonly server = new grpc.Server({ 'grpc.max_receive_message_length': MAX_REQUEST_BYTES });

  constructor(
    private readonly gateway: Gateway,
    private readonly address: string,
    private readonly closeGraceMs: number,
  ) {
    super();
    for (const method of A2AService.methods) this.register(method);
  }

  listen(callback: (error?: unknown) => void): void {
    this.server.bindAsync(this.address, grpc.ServerCredentials.createInsecure(), (error, port) => {
      this.port = port;
      callback(error ?? undefined);
    });
  }

  async close(): Promise<void> {
    await atMost(this.closeGraceMs, promisify(this.server.tryShutdown.bind(this.server))());
    this.server.forceShutdown();
  }

  on(): never {
    throw new Error('This transport has no events');
  }

  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- Nest's signature
  unwrap<T>(): T {
    return this.server as T;
  }

  // Messages stay bytes here: a request is decoded after authentication, and an event once for all its subscribers.
  private register(method: DescMethod): void {
    const path = `/${A2AService.typeName}/${method.name}`;
    const serialize = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    const deserialize = (bytes: Buffer): Buffer => bytes;
    const unary: grpc.handleUnaryCall<Buffer, Uint8Array> = (call, respond) =>
      void serveUnary(this.gateway, method, call, respond);
    const stream: grpc.handleServerStreamingCall<Buffer, Uint8Array> = (call) =>
      void serveStream(this.gateway, method, call);
    if (method.methodKind === 'unary') this.server.register(path, unary, serialize, deserialize, 'unary');
    else this.server.register(path, stream, serialize, deserialize, 'serverStream');
  }
}
