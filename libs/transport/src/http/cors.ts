import cors from 'cors';
import type { FastifyInstance } from 'fastify';

const EXPOSED = ['a2a-extensions', 'x-a2a-extensions', 'etag', 'retry-after', 'www-authenticate'];

/** On the raw response, since A2A's replies bypass Fastify's. */
export function allowOrigins(fastify: Pick<FastifyInstance, 'addHook'>, origins: readonly string[]): void {
  const middleware = cors({
    origin: [...origins],
    methods: ['GET', 'POST', 'DELETE'],
    exposedHeaders: EXPOSED,
    maxAge: 600,
  });
  fastify.addHook('onRequest', (request, reply, done) => {
    if (request.method === 'OPTIONS') reply.hijack();
    middleware(request.raw, reply.raw, () => done());
  });
}
