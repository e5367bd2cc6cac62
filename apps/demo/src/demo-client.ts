import { randomUUID } from 'node:crypto';
import { ListTasksRequest, type Part, SendMessageRequest, type Task } from '@a2a-js/sdk';
import {
  type Client,
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from '@a2a-js/sdk/client';
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc';
import { credentials } from '@grpc/grpc-js';

export interface NodeAddress {
  readonly url: string;
  readonly grpcAddress: string;
}

export const TRANSPORTS = { GRPC: 'gRPC', JSONRPC: 'JSON-RPC', 'HTTP+JSON': 'REST' } as const;
export type Transport = keyof typeof TRANSPORTS;

/** One caller of one agent on one node, through the official A2A client. */
export class DemoClient {
  private readonly options: { serviceParameters: Record<string, string> };

  private constructor(
    private readonly client: Client,
    key: string,
  ) {
    this.options = { serviceParameters: { Authorization: `Bearer ${key}` } };
  }

  static async connect(
    { url, grpcAddress }: NodeAddress,
    transport: Transport,
    key: string,
    agent?: string,
  ): Promise<DemoClient> {
    const grpcChannelCredentials = url.startsWith('https:') ? credentials.createSsl() : credentials.createInsecure();
    const transports = [
      new GrpcTransportFactory({ grpcChannelCredentials }),
      new JsonRpcTransportFactory(),
      new RestTransportFactory(),
    ];
    const factory = new ClientFactory({ transports, preferredTransports: [transport] });
    const card = await new DefaultAgentCardResolver().resolve(agent ? `${url}/${agent}/` : url);
    // A card may advertise a load balancer, and the demo is about which node is asked.
    for (const served of card.supportedInterfaces) served.url = served.protocolBinding === 'GRPC' ? grpcAddress : url;
    return new DemoClient(await factory.createFromAgentCard(card), key);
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

  async list(): Promise<Task[]> {
    return (await this.client.listTasks(ListTasksRequest.fromJSON({}), this.options)).tasks;
  }

  subscribe(id: string): ReturnType<Client['resubscribeTask']> {
    return this.client.resubscribeTask({ tenant: '', id }, this.options);
  }
}

export function textOf(parts: readonly Part[] = []): string {
  return parts.map(({ content }) => (content?.$case === 'text' ? content.value : '')).join('');
}
