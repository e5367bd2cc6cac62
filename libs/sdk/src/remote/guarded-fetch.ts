import { once } from 'node:events';
import { failureOfNetwork, failureOfStatus, nonsense, RemoteFailure } from './remote-failure.js';
import { problemWithHeaders, type RemoteHeaders } from './remote-options.js';

const MAX_REDIRECTS = 5;
const MIB = 1024 * 1024;

export interface Access {
  /** As the user gave it. Only its origin gets the credentials. */
  readonly url: string;
  readonly credentials: (() => RemoteHeaders | Promise<RemoteHeaders>) | undefined;
}

/** A `fetch` that keeps credentials to one origin, bounds each body, and throws nothing but a RemoteFailure. */
export function guardedFetch(access: Access, maxMib: number): typeof fetch {
  return async (input, init = {}) => {
    try {
      const response = await followRedirects(new URL(input instanceof Request ? input.url : input), init, access);
      const { ok, status, headers, body } = response;
      const type = headers.get('content-type') ?? '';
      // Only these can hold an error of A2A's own, which says more than the status.
      const hasReason = [400, 404, 409, 415].includes(status) && type.includes('json');
      if (!ok && !hasReason) throw failureOfStatus(status);
      if (!body) return response;
      const bounded = new Response(boundedBody(body, maxMib), { status, headers });
      if (ok && type.startsWith('text/event-stream')) return bounded;
      // Read here, since the client would report a body that breaks off as one that is malformed.
      return new Response(await bounded.arrayBuffer(), { status, headers });
    } catch (error) {
      throw failureOfNetwork(error);
    }
  };
}

/** By hand, because `fetch` would take any header but the standard ones along to another origin. */
async function followRedirects(first: URL, init: RequestInit, { url, credentials }: Access): Promise<Response> {
  const home = new URL(url);
  let [target, isHome] = [first, true];
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (target.protocol !== 'https:' && target.protocol !== home.protocol)
      throw nonsense('an address that is less secure than its own');
    isHome &&= target.origin === home.origin;
    const headers = new Headers(isHome && credentials ? await headersFrom(credentials, init.signal) : {});
    new Headers(init.headers).forEach((value, name) => headers.set(name, value));
    const response = await fetch(target, { ...init, headers, redirect: 'manual' });
    if (credentials && !isHome && [401, 403].includes(response.status))
      throw new RemoteFailure(
        'unauthenticated',
        'wants credentials at another origin than its own, where none are sent',
      );
    const location = response.headers.get('location');
    const followed = (init.method ?? 'GET') === 'GET' ? [301, 302, 303, 307, 308] : [307, 308];
    if (location === null || !followed.includes(response.status)) return response;
    await response.body?.cancel();
    if (!URL.canParse(location, target.href)) break;
    target = new URL(location, target);
  }
  throw nonsense('redirects that lead nowhere');
}

async function headersFrom(
  credentials: NonNullable<Access['credentials']>,
  signal: AbortSignal | null | undefined,
): Promise<RemoteHeaders> {
  let headers: unknown;
  try {
    signal?.throwIfAborted();
    const timedOut = signal ? [once(signal, 'abort').then(() => signal.throwIfAborted())] : [];
    headers = await Promise.race([...timedOut, (async () => credentials())()]);
  } catch {
    // What it threw is left out, since the errors of token clients quote their secrets.
    throw new RemoteFailure('unavailable', 'cannot be called, because the function that gives its headers failed');
  }
  const problem = problemWithHeaders(headers);
  if (problem) throw new RemoteFailure('unauthenticated', `cannot be called, because ${problem}`);
  return headers as RemoteHeaders;
}

function boundedBody(body: ReadableStream<Uint8Array>, maxMib: number): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  let bytes = 0;
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await reader.read().catch((error: unknown) => Promise.reject(failureOfNetwork(error)));
      if (done) controller.close();
      else if ((bytes += value.length) <= maxMib * MIB) controller.enqueue(value);
      else throw new RemoteFailure('oversized', `answered with more than ${maxMib} MiB`);
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
