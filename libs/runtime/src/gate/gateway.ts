import { randomUUID } from 'node:crypto';
import { SpanKind } from '@opentelemetry/api';
import {
  A2aError,
  type AgentCard,
  invalidParams,
  methodOf,
  type Requests,
  type TaskOperation,
  unauthenticated,
  unavailable,
  validateRequest,
  type Version,
} from '@a2a/protocol';
import type { HostedAgent } from '../agent/hosted-agent.js';
import type { Credentials, TaskRef } from '../ports/authorization.js';
import type { CardSigner } from '../ports/card-signer.js';
import type { Telemetry } from '../ports/metrics.js';
import { StoreUnavailable } from '../ports/task-store.js';
import type { EventStream, Reply } from '../requests/call.js';
import type { RequestHandler } from '../requests/request-handler.js';
import type { RuntimeSettings } from '../settings.js';
import { TraceSpan } from '../tracing.js';
import type { Authenticated, Authentication } from './authentication.js';
import { type Access, type AuthorizationGate, fieldsOf } from './authorization-gate.js';
import type { CallerLimits } from './caller-limits.js';
import { supervise } from './supervise.js';

export interface DecodedCall {
  readonly operation: TaskOperation;
  /** In 1.0's terms, whatever the version. */
  readonly params: unknown;
  readonly version: Version;
}

export interface IncomingCall<Decoded extends DecodedCall = DecodedCall> extends Credentials {
  /** Fires when the caller has gone. */
  readonly hangUp: AbortSignal;
  /** Where the transport knows it before reading the request. */
  readonly operation: TaskOperation | undefined;
  /** Called only once the caller is known, so that strangers cost no memory. */
  decode(): Promise<Decoded>;
}

export interface Answer {
  /** A stream must be iterated, which is what frees it. */
  readonly reply: Reply;
  /** The extensions that were activated, to echo. */
  readonly extensions: readonly string[];
}

export interface GatewayParts extends Telemetry {
  readonly agents: ReadonlyMap<string, HostedAgent>;
  readonly authentication: Authentication;
  readonly gate: AuthorizationGate;
  readonly limits: CallerLimits;
  readonly handler: RequestHandler;
  readonly cardSigner: CardSigner | undefined;
  readonly settings: Pick<RuntimeSettings, 'recheckMs' | 'maxStreamMs'>;
}

interface Observed {
  readonly span: TraceSpan;
  operation: TaskOperation | undefined;
}

/** All that a transport can reach: authenticate, validate, authorize, and only then handle. */
export class Gateway {
  readonly #parts: GatewayParts;

  constructor(parts: GatewayParts) {
    this.#parts = parts;
  }

  card(tenant: string): Promise<AgentCard> | undefined {
    return this.#parts.agents.get(tenant)?.card();
  }

  async cardKeys(): Promise<object[]> {
    return (await this.#parts.cardSigner?.publicKeys()) ?? [];
  }

  async call<Decoded extends DecodedCall>(incoming: IncomingCall<Decoded>): Promise<Answer & { decoded: Decoded }> {
    const startedAt = performance.now();
    const parent = { traceparent: incoming.header('traceparent'), tracestate: incoming.header('tracestate') };
    const span = TraceSpan.start('a2a request', parent, {}, SpanKind.SERVER);
    const observed: Observed = { span, operation: incoming.operation };
    let failure: A2aError | undefined;
    try {
      return await this.#admit(incoming, observed);
    } catch (error) {
      throw (failure = this.explain(error, span.traceId));
    } finally {
      const outcome = failure && (incoming.hangUp.aborted ? 'HUNG_UP' : failure.reason);
      if (observed.operation) span.rename(`a2a ${observed.operation}`);
      span.end(outcome);
      this.#parts.metrics.request(observed.operation, outcome ?? 'OK', (performance.now() - startedAt) / 1000);
    }
  }

  /** What the caller is told about an error. The text of one that was not meant for them goes to the log alone. */
  explain(error: unknown, traceId?: string): A2aError {
    if (error instanceof A2aError) return error;
    if (error instanceof StoreUnavailable) return unavailable('The database is unavailable');
    const errorId = randomUUID();
    this.#parts.log.error({ err: error, errorId, traceId }, 'A request failed');
    return new A2aError('INTERNAL', `Internal error. Error id: ${errorId}`);
  }

  async #admit<Decoded extends DecodedCall>(
    incoming: IncomingCall<Decoded>,
    observed: Observed,
  ): Promise<Answer & { decoded: Decoded }> {
    const { authentication, limits } = this.#parts;
    const known = await authentication.identify(incoming, {
      operation: incoming.operation,
      traceId: observed.span.traceId,
    });
    const closeRequest = limits.openRequest(known.caller);
    let closeStream: (() => void) | undefined;
    try {
      const decoded = await incoming.decode();
      const { operation, params, version } = decoded;
      observed.operation = operation;
      const request = validateRequest(operation, params);
      if (isStreaming(operation)) closeStream = limits.openStream(known.caller);
      const { reply, extensions } = await this.#dispatch(operation, request, known, incoming, {
        span: observed.span,
        version,
      });
      return {
        reply: 'stream' in reply ? { stream: followedBy(reply.stream, closeStream) } : reply,
        extensions,
        decoded,
      };
    } catch (error) {
      closeStream?.();
      throw error;
    } finally {
      closeRequest();
    }
  }

  async #dispatch<Op extends TaskOperation>(
    operation: Op,
    request: Requests[Op],
    known: Authenticated,
    incoming: IncomingCall,
    { span, version }: { span: TraceSpan; version: Version },
  ): Promise<Answer> {
    const { agents, gate, handler, settings } = this.#parts;
    const { caller, expiresAt } = known;
    const access = { caller, tenant: request.tenant ?? '', operation, traceId: span.traceId };
    gate.checkTenant(access);
    const agent = agents.get(access.tenant);
    if (!agent) throw invalidParams('tenant', 'names no agent that is served here');
    const grant = await gate.authorize(operation, request, access);

    const extensions = agent.negotiate(
      incoming.header('a2a-extensions') ?? incoming.header('x-a2a-extensions'),
      'message' in request,
    );
    const maxMs = isStreaming(operation) ? settings.maxStreamMs : Infinity;
    const reply = await handler.handle(operation, request, grant, {
      caller,
      agent,
      extensions,
      version,
      trace: span.headers,
      hangUp: incoming.hangUp,
      lastEventId: incoming.header('last-event-id'),
      confirmRead: (task) => gate.confirmRead(task, access),
      supervise: (subscription, task) => {
        const recheck = (): Promise<void> => this.#recheck(incoming, access, task);
        supervise(subscription, { expiresAt, maxMs, recheckMs: settings.recheckMs, recheck });
      },
    });
    return { reply, extensions };
  }

  async #recheck(credentials: Credentials, access: Access, task: TaskRef): Promise<void> {
    const { caller } = await this.#parts.authentication.identify(credentials, { ...fieldsOf(access), taskId: task.id });
    if (caller.id !== access.caller.id) throw unauthenticated('The credentials now name another caller', true);
    this.#parts.gate.checkTenant({ ...access, caller });
    await this.#parts.gate.confirmRead(task, { ...access, caller });
  }
}

function isStreaming(operation: TaskOperation): boolean {
  return methodOf(operation).methodKind !== 'unary';
}

async function* followedBy(stream: EventStream, close: (() => void) | undefined): EventStream {
  try {
    yield* stream;
  } finally {
    close?.();
  }
}
