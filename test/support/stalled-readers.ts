import { once } from 'node:events';
import { get } from 'node:http';
import { connect } from 'node:http2';
import { create, fromBinary, toBinary, toJson } from '@bufbuild/protobuf';
import { A2AService, StreamResponseSchema } from '@a2a/protocol';
import { KEYS } from './keys.js';

export const CALLER_HEADERS = { authorization: `Bearer ${KEYS.alice}`, 'a2a-version': '1.0' };

export function rawGrpcCall(scope, node, operation) {
  const session = connect(`http://${node.grpcAddress}`).on('error', () => {});
  scope.defer(() => session.destroy());
  const headers = {
    ':method': 'POST',
    ':path': `/lf.a2a.v1.A2AService/${operation}`,
    'content-type': 'application/grpc',
    te: 'trailers',
  };
  return session.request({ ...headers, ...CALLER_HEADERS }).on('error', () => {});
}

export function grpcFrame(length) {
  const header = Buffer.alloc(5);
  header.writeUInt32BE(length, 1);
  return header;
}

/** An unread grpc-js stream keeps buffering, so only a paused HTTP/2 stream really stalls the server. */
export async function stalledGrpcReader(scope, node, id) {
  const { input } = A2AService.method.subscribeToTask;
  const request = toBinary(input, create(input, { id }));
  const stream = rawGrpcCall(scope, node, 'SubscribeToTask').end(Buffer.concat([grpcFrame(request.length), request]));
  await once(stream, 'response');
  async function resume() {
    const events = [];
    for (let bytes = Buffer.concat(await stream.toArray()); bytes.length > 0;) {
      const end = 5 + bytes.readUInt32BE(1);
      events.push(toJson(StreamResponseSchema, fromBinary(StreamResponseSchema, bytes.subarray(5, end))));
      bytes = bytes.subarray(end);
    }
    return events;
  }
  return { resume, stream };
}

export async function stalledHttpReader(scope, node, id) {
  const request = get(`${node.url}/tasks/${id}:subscribe`, { headers: CALLER_HEADERS, agent: false }).on(
    'error',
    () => {},
  );
  scope.defer(() => request.destroy());
  const [response] = await once(request, 'response');
  return { stream: response.on('error', () => {}) };
}
