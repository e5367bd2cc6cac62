import { once } from 'node:events';
import { client } from './client.js';
import { deferred } from './cues.js';
import { createDatabase, logOf } from './database.js';
import { embedNode } from './nodes.js';
import { testScope } from './scope.js';

/** Runs `execute` on one node after another. Each run but the last is cut off where it awaits `cutOff()`. */
export async function runAcrossNodes(runs, execute, options = {}) {
  const scope = testScope();
  const database = await createDatabase();
  let id;
  for (let run = 1; ; run++) {
    const reached = deferred();
    const cutOff = (ctx) => (run === runs ? undefined : (reached.resolve(), once(ctx.signal, 'abort')));
    const agent = { resumable: true, execute: (ctx) => execute(ctx, run, () => cutOff(ctx)) };
    const node = await embedNode(scope, database, agent, options);
    id ??= (await client(node).start('go', { messageId: 'm' })).id;
    if (run === runs) {
      const task = await client(node).send('go', { messageId: 'm' });
      return { task, log: await logOf(database, id), logs: node.logs };
    }
    await reached.promise;
    await node.close();
  }
}
