import * as sdk from '@a2a-js/sdk';
import { type Client, ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client';
import { type AgentCard, RESUMABLE_STREAMS, type SendRequest, type Task } from '@a2a/protocol';
import type { TraceHeaders } from '@a2a/runtime';
import { type Access, guardedFetch } from './guarded-fetch.js';
import { type Patience, RequestTimer } from './patience.js';
import { chooseInterface, downloadCard, LEGACY_TOO } from './remote-card.js';
import { readEvent, type RemoteEvent } from './remote-event.js';
import { failureOfClient, nonsense } from './remote-failure.js';

/** The default limit of a task's size. */
const MAX_ANSWER_MIB = 64;

type CallOptions = Parameters<Client['getTask']>[1];

export interface Features {
  readonly streams: boolean;
  /** An a2a-cluster knows a repeated message, never shows a stale status, and streams with no gap or double. */
  readonly isCluster: boolean;
}

/** The official client for one turn or one cancel. Every request is bounded in time, and fails with a RemoteFailure. */
export class Connection {
  private opened: (Features & { readonly client: Client }) | undefined;

  constructor(
    private readonly access: Access,
    readonly patience: Patience,
    private readonly trace: TraceHeaders = {},
  ) {}

  card(signal?: AbortSignal): Promise<AgentCard> {
    return this.timed(this.patience.request, signal, (timer) => downloadCard(this.access, timer.signal));
  }

  features(signal?: AbortSignal): Promise<Features> {
    return this.open(signal);
  }

  async send(request: SendRequest, signal?: AbortSignal): Promise<Pick<RemoteEvent, 'task' | 'message'>> {
    const { client } = await this.open(signal);
    const value = await this.timed(this.patience.send, signal, (timer) =>
      client.sendMessage(sdk.SendMessageRequest.fromJSON(request), this.optionsOf(timer)),
    );
    return readEvent('messageId' in value ? { $case: 'message', value } : { $case: 'task', value });
  }

  async get(id: string, signal?: AbortSignal): Promise<Task> {
    const { client } = await this.open(signal);
    const value = await this.timed(this.patience.request, signal, (timer) =>
      client.getTask({ tenant: '', id }, this.optionsOf(timer)),
    );
    const { task } = readEvent({ $case: 'task', value });
    if (task?.id !== id) throw nonsense('another task than the one that was asked for');
    return task;
  }

  async cancel(id: string, signal: AbortSignal): Promise<void> {
    const { client } = await this.open(signal);
    await this.timed(this.patience.request, signal, (timer) =>
      client.cancelTask(sdk.CancelTaskRequest.fromJSON({ id }), this.optionsOf(timer)),
    );
  }

  async *subscribe(id: string, signal: AbortSignal): AsyncGenerator<RemoteEvent> {
    const { client } = await this.open(signal);
    const timer = new RequestTimer(this.patience.silence, signal);
    try {
      for await (const { payload } of client.resubscribeTask({ tenant: '', id }, this.optionsOf(timer))) {
        timer.stop();
        yield readEvent(payload);
        timer.start();
      }
    } catch (error) {
      signal.throwIfAborted();
      throw failureOfClient(error);
    } finally {
      timer.close();
    }
  }

  private async open(signal: AbortSignal | undefined): Promise<Features & { readonly client: Client }> {
    if (this.opened) return this.opened;
    const card = await this.card(signal);
    const options = { ...LEGACY_TOO, fetchImpl: guardedFetch(this.access, MAX_ANSWER_MIB) };
    const transports = [new JsonRpcTransportFactory(options), new RestTransportFactory(options)];
    const client = await new ClientFactory({ transports }).createFromAgentCard(
      sdk.AgentCard.fromJSON({ supportedInterfaces: [chooseInterface(card, this.access.url)] }),
    );
    const { streaming = false, extensions = [] } = card.capabilities ?? {};
    const isCluster = extensions.some(({ uri }) => uri === RESUMABLE_STREAMS);
    return (this.opened = { client, streams: streaming, isCluster });
  }

  private optionsOf({ signal }: RequestTimer): CallOptions {
    const { traceparent, tracestate } = this.trace;
    return { signal, serviceParameters: { ...(traceparent && { traceparent }), ...(tracestate && { tracestate }) } };
  }

  private async timed<T>(
    ms: number,
    signal: AbortSignal | undefined,
    request: (timer: RequestTimer) => Promise<T>,
  ): Promise<T> {
    const timer = new RequestTimer(ms, signal);
    try {
      return await request(timer);
    } catch (error) {
      signal?.throwIfAborted();
      throw failureOfClient(error);
    } finally {
      timer.close();
    }
  }
}
