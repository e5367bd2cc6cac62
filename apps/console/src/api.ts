import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { ErrorReply } from '@a2a/console';
import { type Query, withQuery } from './route.js';

const TIMEOUT_MS = 15_000;

/** A value as it is after a trip through JSON. Events are JSON already. */
export type Wire<T> = T extends Date
  ? string
  : T extends object
    ? { [Key in keyof T]: Key extends 'events' ? T[Key] : Wire<T[Key]> }
    : T;

export class ApiError extends Error {
  /** @param status Undefined if no answer came. */
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }

  /** Asking again would get the same answer. */
  get isFinal(): boolean {
    return this.status !== undefined && this.status < 500;
  }
}

/** The console's API on the node that served the page. */
export class Api {
  constructor(
    private readonly key: string,
    private readonly onKeyRefused: (reason: string) => void,
  ) {}

  async get<Reply>(path: string, query: Query = {}): Promise<Reply> {
    return (await this.send(withQuery(path, query))).json() as Promise<Reply>;
  }

  async post<Reply>(path: string, query: Query = {}): Promise<Reply> {
    return (await this.send(withQuery(path, query), { method: 'POST' })).json() as Promise<Reply>;
  }

  /** Rejects with an ApiError unless the answer is a success. */
  async send(
    path: string,
    init: Omit<RequestInit, 'headers'> & { headers?: Record<string, string> } = {},
  ): Promise<Response> {
    const response = await fetch(`api/${path}`, {
      signal: AbortSignal.timeout(TIMEOUT_MS),
      ...init,
      headers: { ...init.headers, authorization: `Bearer ${this.key}` },
    }).catch(() => {
      throw new ApiError('This node does not answer. If it is gone, open the console on another.');
    });
    if (response.ok) return response;
    // A proxy's error is not JSON.
    const reply = (await response.json().catch(() => ({}))) as Partial<ErrorReply>;
    const message = reply.error?.message ?? `The answer was HTTP ${response.status}.`;
    // A caller's key that is refused in "Try it" has another realm.
    if (response.headers.get('www-authenticate')?.includes('realm="console"')) this.onKeyRefused(message);
    throw new ApiError(message, response.status);
  }
}

export const ApiContext = createContext<Api | undefined>(undefined);

export function useApi(): Api {
  const api = useContext(ApiContext);
  if (!api) throw new Error('Nobody is signed in');
  return api;
}

/** The `refetchInterval` of a query that stays current until it is refused. */
export function every(ms: number): (query: { state: { error: Error | null } }) => number | false {
  return ({ state: { error } }) => (error instanceof ApiError && error.isFinal ? false : ms);
}
