import { once } from 'node:events';
import { createServer } from 'node:http';

export function deferred() {
  const result = {};
  result.promise = new Promise((resolve) => (result.resolve = resolve));
  return result;
}

/**
 * Lets a test hold an agent in another process at a named point. The agent posts to /name and waits for the answer,
 * which comes at once unless the test holds that name.
 */
export async function startCues(scope) {
  const calls = [];
  const held = new Map();
  const listeners = new Set();
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, 'http://cues');
    const name = url.pathname.slice(1);
    calls.push({ name, ...Object.fromEntries(url.searchParams) });
    for (const listener of listeners) listener();
    await held.get(name)?.promise;
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.defer(() => server.close().closeAllConnections());
  const named = (name) => calls.filter((call) => call.name === name);
  return {
    /** Goes in a message, to tell the agent where to post. */
    extra: { metadata: { cues: `http://127.0.0.1:${server.address().port}` } },
    named,
    hold: (...names) => names.forEach((name) => held.set(name, deferred())),
    release: (name) => held.get(name).resolve(),
    reached: (name, times = 1) =>
      new Promise((resolve) => {
        const check = () => named(name).length >= times && resolve(named(name)[times - 1]);
        listeners.add(check);
        check();
      }),
  };
}
