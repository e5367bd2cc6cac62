import { once } from 'node:events';
import { type DescMethod, fromBinary, fromJson, type JsonValue, toBinary, toJson } from '@bufbuild/protobuf';
import { Metadata, type sendUnaryData, type ServerUnaryCall, type ServerWritableStream } from '@grpc/grpc-js';
import { invalidParams, messageOf, type TaskOperation } from '@a2a/protocol';
import type { Answer, Gateway } from '@a2a/runtime';
import { grpcStatus } from './grpc-status.js';

type UnaryCall = ServerUnaryCall<Buffer, Uint8Array>;
type StreamingCall = ServerWritableStream<Buffer, Uint8Array>;

/** High enough that our own limit, which names the field, is met first. */
const RECURSION_LIMIT = 300;

export async function serveUnary(
  gateway: Gateway,
  method: DescMethod,
  call: UnaryCall,
  respond: sendUnaryData<Uint8Array>,
): Promise<void> {
  try {
    const { reply } = await callGateway(gateway, method, call, hangUpOf(call));
    if ('result' in reply) respond(null, toBinary(method.output, fromJson(method.output, reply.result as JsonValue)));
  } catch (error) {
    if (!call.cancelled) respond(grpcStatus(gateway.explain(error)));
  }
}

export async function serveStream(gateway: Gateway, method: DescMethod, call: StreamingCall): Promise<void> {
  const signal = hangUpOf(call);
  try {
    const { reply } = await callGateway(gateway, method, call, signal);
    for await (const events of 'stream' in reply ? reply.stream : []) {
      for (const event of events) if (!call.write(event.protobuf)) await once(call, 'drain', { signal });
    }
    call.end();
  } catch (error) {
    if (!call.cancelled) call.emit('error', grpcStatus(gateway.explain(error)));
  }
}

function hangUpOf(call: UnaryCall | StreamingCall): AbortSignal {
  const hangUp = new AbortController();
  call.once('cancelled', () => {
    hangUp.abort();
  });
  return hangUp.signal;
}

async function callGateway(
  gateway: Gateway,
  method: DescMethod,
  call: UnaryCall | StreamingCall,
  hangUp: AbortSignal,
): Promise<Answer> {
  const answer = await gateway.call({
    hangUp,
    header: (name) => call.metadata.get(name).join(', ') || undefined,
    decode: () => ({ operation: method.name as TaskOperation, params: decode(method, call.request) }),
  });
  if (answer.extensions.length > 0) {
    const metadata = new Metadata();
    metadata.set('a2a-extensions', answer.extensions.join(', '));
    call.sendMetadata(metadata);
  }
  return answer;
}

function decode({ input }: DescMethod, bytes: Buffer): JsonValue {
  try {
    return toJson(input, fromBinary(input, bytes, { recursionLimit: RECURSION_LIMIT }));
  } catch (error) {
    throw invalidParams('request', `is not a valid ${input.name}: ${messageOf(error)}`);
  }
}
