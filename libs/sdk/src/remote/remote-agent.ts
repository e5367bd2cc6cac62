import { type CancelContext, relayOf, type RemoteAgent, type TraceHeaders } from '@a2a/runtime';
import { cancelRemote } from './cancel.js';
import { Connection } from './connection.js';
import { linkOf } from './link.js';
import { PATIENCE, type Patience } from './patience.js';
import { defaultCard, descriptionOf } from './remote-card.js';
import { isFailure } from './remote-failure.js';
import { cardOverrides, checkOptions, checkUrl, type RemoteAgentOptions } from './remote-options.js';
import { RemoteTurn } from './remote-turn.js';
import { asksTheSame } from './send.js';

/** An agent that passes its tasks on to the A2A server at `url`. Making one does no I/O. */
export function remoteAgent(url: string, options: RemoteAgentOptions = {}): RemoteAgent {
  return remoteAgentWith(PATIENCE, url, options);
}

export function remoteAgentWith(patience: Patience, url: string, options: RemoteAgentOptions = {}): RemoteAgent {
  checkUrl(url);
  checkOptions(options);
  const { headers } = options;
  const overrides = cardOverrides(options.card);

  const connect = (turn?: Pick<CancelContext, 'caller' | 'tenant'>, trace?: TraceHeaders): Connection => {
    const credentials =
      typeof headers === 'function'
        ? turn && (() => headers({ caller: turn.caller, tenant: turn.tenant }))
        : headers && (() => headers);
    return new Connection({ url, credentials }, patience, trace);
  };

  return {
    remote: {
      url,
      async stillAsks(task, turn) {
        const link = linkOf(task);
        if (!link || !('taskId' in link)) return true;
        try {
          return asksTheSame((await connect(turn).get(link.taskId)).status, task.status);
        } catch (error) {
          return !isFailure(error, 'lost');
        }
      },
    },
    card: { ...defaultCard(), ...overrides },
    resumable: true,

    execute(ctx) {
      const relay = relayOf(ctx);
      return new RemoteTurn(ctx, relay, connect(ctx, relay.traceHeaders), ctx.log.child({ remote: url })).run();
    },

    async onCancel(ctx) {
      const link = linkOf(ctx.task);
      if (link) await cancelRemote(connect(ctx), link, ctx, ctx.log.child({ remote: url }));
    },

    async fetchCard() {
      return { ...defaultCard(), ...descriptionOf(await connect().card()), ...overrides };
    },
  };
}
