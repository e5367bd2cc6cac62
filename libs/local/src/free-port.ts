import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

export function isPortFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().once('error', () => {
      resolve(false);
    });
    server.listen(port, '127.0.0.1', () => server.close(resolve.bind(undefined, true)));
  });
}

/**
 * The first of `count` ports in a row, which no other call, in any process, gives while this process lives.
 * They are below the range of outgoing connections, so that none takes a port while its server restarts.
 */
export async function freePort(count = 1): Promise<number> {
  for (;;) {
    const first = randomInt(10_000, 32_000);
    const reserved = await Promise.all(Array.from({ length: count }, (_, index) => reserve(first + index)));
    if (reserved.every(Boolean)) return first;
  }
}

/** Holds the UDP port of the same number, which leaves the TCP port to its server. */
async function reserve(port: number): Promise<boolean> {
  const socket = createSocket('udp4').unref();
  try {
    await once(socket.bind(port, '127.0.0.1'), 'listening');
  } catch (error) {
    socket.close();
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return false;
    throw error;
  }
  return isPortFree(port);
}
