import { AsyncLocalStorage } from 'node:async_hooks';
import { storedError } from '../journal/stored-error.js';

/** Whose code is running. */
export interface Origin {
  /** Takes an exception or a rejection that nothing caught. */
  strayed(error: unknown): void;
}

const LOGGED = ['cause', 'name', 'message', 'code', 'stack'];
const MAX_CAUSES = 8;

type Emit = (event: string | symbol, ...values: unknown[]) => boolean;

// One for the process, as its uncaught errors are. It holds nothing of any node, and each more would slow every promise.
const origins = new AsyncLocalStorage<Origin | undefined>();
let isIntercepting = false;

/** Runs an agent's code so that whatever it leaves uncaught, now or later, goes to `origin` and ends no process. */
export function contained<T>(origin: Origin, work: () => T): T {
  if (!isIntercepting) {
    isIntercepting = true;
    interceptUncaught();
    interceptMicrotasks();
  }
  return origins.run(origin, work);
}

/** For the node's own work that an agent's call sets off, whose faults are not the agent's and which outlives its run. */
export function uncontained<T>(work: () => T): T {
  return origins.run(undefined, work);
}

/** An error's getters are the agent's code too. One that throws when the error is logged would end the process. */
export function readable(error: unknown): unknown {
  try {
    storedError(error);
    for (let [next, depth] = [error, 0]; next instanceof Object && depth < MAX_CAUSES; depth++) {
      const [cause] = LOGGED.map((key) => Reflect.get(next as object, key) as unknown);
      next = cause;
    }
    return error;
  } catch {
    return new Error('The agent threw a value that throws when it is read');
  }
}

export function currentOrigin(): Origin | undefined {
  return origins.getStore();
}

/**
 * A listener would not do. The application's own listeners would still hear of an agent's error, and often exit.
 * And having one at all changes what Node does with every other error.
 */
function interceptUncaught(): void {
  const emitter = process as { emit: Emit };
  const emit = emitter.emit.bind(process);
  emitter.emit = (event, ...values): boolean => {
    const origin = event === 'uncaughtException' || event === 'unhandledRejection' ? origins.getStore() : undefined;
    if (!origin) return emit(event, ...values);
    uncontained(() => origin.strayed(readable(values[0])));
    return true;
  };
}

/** Node has left a microtask's async context by the time that it reports what the microtask threw. */
function interceptMicrotasks(): void {
  const queue = globalThis.queueMicrotask;
  globalThis.queueMicrotask = (callback): void => {
    const origin = origins.getStore();
    queue(origin ? () => runMicrotask(callback, origin) : callback);
  };
}

function runMicrotask(callback: () => void, origin: Origin): void {
  try {
    callback();
  } catch (error) {
    uncontained(() => origin.strayed(readable(error)));
  }
}
