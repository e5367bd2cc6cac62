import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';

/** Loopback proxies that send each request, not each connection, to the next of `nodes`. */
export async function startRoundRobin(nodes) {
  let requests = 0;
  const next = () => nodes[requests++ % nodes.length];

  const web = http.createServer((request, response) => {
    const forwarded = http.request(
      next().url + request.url,
      { method: request.method, headers: request.headers },
      (reply) => {
        response.writeHead(reply.statusCode, reply.headers).flushHeaders();
        reply.pipe(response);
      },
    );
    request.pipe(forwarded.on('error', () => response.destroy()));
    response.on('close', () => response.writableFinished || forwarded.destroy());
  });

  const grpc = http2.createServer().on('stream', (stream, headers) => {
    const node = next();
    node.session ??= http2.connect(`http://${node.grpcAddress}`).on('error', () => {});
    const forwarded = node.session.request(headers);
    let trailers = {};
    forwarded.on('trailers', (received) => (trailers = received));
    forwarded.on('response', (reply) => {
      if (stream.destroyed) return;
      const isTrailersOnly = 'grpc-status' in reply;
      stream.respond(reply, { endStream: isTrailersOnly, waitForTrailers: !isTrailersOnly });
      if (!isTrailersOnly) forwarded.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.pipe(forwarded.on('error', () => stream.destroy()));
    stream.on('error', () => {}).on('close', () => forwarded.close(http2.constants.NGHTTP2_CANCEL));
  });

  await Promise.all([web, grpc].map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  return { url: `http://127.0.0.1:${web.address().port}`, grpcAddress: `127.0.0.1:${grpc.address().port}` };
}
