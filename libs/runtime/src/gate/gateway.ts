import { randomUUID } from 'node:crypto';
import {
  A2aError,
  type AgentCard,
  checkVersion,
  invalidParams,
  type TaskOperation,
  unavailable,
  validateRequest,
} from '@a2a/protocol';
import type { HostedAgent } from '../agent/hosted-agent.js';
import type { Caller, Credentials } from '../ports/authorization.js';
import type { Logger } from '../ports/logger.js';
import { StoreUnavailable } from '../ports/task-store.js';
import type { Reply } from '../requests/call.js';
import type { RequestHandler } from '../requests/request-handler.js';
import type { Authentication } from './authentication.js';
import type { AuthorizationGate } from './authorization-gate.js';

export interface IncomingCall extends Credentials {
  /** Fires when the caller has gone. */
  readonly hangUp: AbortSignal;
  /** Called only once the caller is known, so that strangers cost no parsing. */
  decode(): { readonly operation: TaskOperation; readonly params: unknown };
}

export interface Answer {
  readonly reply: Reply;
  /** The extensions that were activated, to echo. */
  readonly extensions: readonly string[];
}

export interface GatewayParts {
  readonly agents: ReadonlyMap<string, HostedAgent>;
  readonly authentication: Authentication;
  readonly gate: AuthorizationGate;
  readonly handler: RequestHandler;
  readonly log: Logger;
}

/** All that a transport can reach: authenticate, validate, authorize, and only then handle. */
export class Gateway {
  readonly #parts: GatewayParts;

  constructor(parts: GatewayParts) {
    this.#parts = parts;
  }

  card(tenant: string): AgentCard | undefined {
    return this.#parts.agents.get(tenant)?.card;
  }

  async call(incoming: IncomingCall): Promise<Answer> {
    const caller = await this.#parts.authentication.identify(incoming);
    const { operation, params } = incoming.decode();
    checkVersion(incoming.header('a2a-version'));
    return this.#dispatch(operation, params, caller, incoming);
  }

  /** What the caller is told about an error. The text of one that was not meant for them goes to the log alone. */
  explain(error: unknown): A2aError {
    if (error instanceof A2aError) return error;
    if (error instanceof StoreUnavailable) return unavailable('The database is unavailable');
    const errorId = randomUUID();
    this.#parts.log.error({ err: error, errorId }, 'A request failed');
    return new A2aError('INTERNAL', `Internal error. Error id: ${errorId}`);
  }

  async #dispatch(operation: TaskOperation, params: unknown, caller: Caller, incoming: IncomingCall): Promise<Answer> {
    const { agents, gate, handler } = this.#parts;
    const request = validateRequest(operation, params);
    const access = { caller, tenant: request.tenant ?? '', operation };
    const grant = await gate.authorize(operation, request, access);
    const agent = agents.get(access.tenant);
    if (!agent) throw invalidParams('tenant', 'names no agent that is served here');

    const requested = incoming
      .header('a2a-extensions')
      ?.split(',')
      .map((uri) => uri.trim());
    const extensions = requested ? agent.extensionUris.filter((uri) => requested.includes(uri)) : [];
    const reply = await handler.handle(operation, request, grant, {
      caller,
      agent,
      extensions,
      hangUp: incoming.hangUp,
      lastEventId: incoming.header('last-event-id'),
      confirmRead: (task) => gate.confirmRead(task, access),
    });
    return { reply, extensions };
  }
}
