import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';

const signals = new WeakMap<Socket, AbortSignal>();

/** Aborted when the connection closes. Its requests share it, because a signal is slow to make. */
export function hangUpOf(socket: Socket): AbortSignal {
  const known = signals.get(socket);
  if (known) return known;
  if (socket.destroyed) return AbortSignal.abort();
  const controller = new AbortController();
  socket.once('close', () => controller.abort());
  // Pipelined requests listen at the same time.
  setMaxListeners(Infinity, controller.signal);
  signals.set(socket, controller.signal);
  return controller.signal;
}
