import { randomUUID } from 'node:crypto';
import { type Part, SendMessageRequest, type Task } from '@a2a-js/sdk';
import { type Client, ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client';
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc';

export const TRANSPORTS = { GRPC: 'gRPC', JSONRPC: 'JSON-RPC', 'HTTP+JSON': 'REST' } as const;
export type Transport = keyof typeof TRANSPORTS;

/** One caller on one node, through the official A2A client. */
export class DemoClient {
  private readonly options: { serviceParameters: Record<string, string> };

  private constructor(
    private readonly client: Client,
    key: string,
  ) {
    this.options = { serviceParameters: { Authorization: `Bearer ${key}` } };
  }

  static async connect(url: string, transport: Transport, key: string): Promise<DemoClient> {
    const transports = [new GrpcTransportFactory(), new JsonRpcTransportFactory(), new RestTransportFactory()];
    const factory = new ClientFactory({ transports, preferredTransports: [transport] });
    return new DemoClient(await factory.createFromUrl(url), key);
  }

  async send(text: string, taskId?: string, returnImmediately = false): Promise<Task> {
    const message = { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }], taskId };
    const request = SendMessageRequest.fromJSON({ message, configuration: { returnImmediately } });
    const result = await this.client.sendMessage(request, this.options);
    if (!('status' in result)) throw new Error('Expected a task, and got a message');
    return result;
  }

  get(id: string): Promise<Task> {
    return this.client.getTask({ tenant: '', id }, this.options);
  }

  subscribe(id: string): ReturnType<Client['resubscribeTask']> {
    return this.client.resubscribeTask({ tenant: '', id }, this.options);
  }
}

export function textOf(parts: readonly Part[] = []): string {
  return parts.map(({ content }) => (content?.$case === 'text' ? content.value : '')).join('');
}
