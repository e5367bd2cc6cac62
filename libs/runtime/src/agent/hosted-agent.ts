import { A2aError, type AgentCard, PROTOCOL_VERSION, RESUMABLE_STREAMS, type SecurityScheme } from '@a2a/protocol';
import type { AgentExecutor } from './agent.js';
import { readCard } from './read-card.js';

export interface PublicAddresses {
  readonly url: string;
  readonly grpcAddress: string;
}

export interface NodeFeatures {
  readonly push: boolean;
  readonly securitySchemes: Readonly<Record<string, SecurityScheme>>;
  readonly addresses: () => PublicAddresses;
}

const RESUMABLE_STREAMS_EXTENSION = {
  uri: RESUMABLE_STREAMS,
  description:
    "Puts each event's number in its metadata. SubscribeToTask with Last-Event-ID resumes after that number.",
};

/** An agent as one tenant of a node serves it. */
export class HostedAgent {
  private readonly declared: AgentCard;
  private readonly declaredExtended: AgentCard | undefined;

  constructor(
    readonly tenant: string,
    readonly executor: AgentExecutor,
    private readonly features: NodeFeatures,
  ) {
    checkShape(executor);
    const served = { ...features, tenant, hasExtendedCard: executor.extendedCard !== undefined };
    this.declared = readCard(executor.card, served);
    this.declaredExtended = executor.extendedCard && readCard({ ...executor.card, ...executor.extendedCard }, served);
  }

  get resumable(): boolean {
    return this.executor.resumable === true;
  }

  get streams(): boolean {
    return this.declared.capabilities?.streaming !== false;
  }

  get pushes(): boolean {
    return this.features.push && this.declared.capabilities?.pushNotifications !== false;
  }

  get card(): AgentCard {
    return this.complete(this.declared);
  }

  get extendedCard(): AgentCard | undefined {
    return this.declaredExtended && this.complete(this.declaredExtended);
  }

  /** The extensions to activate, of those that the `A2A-Extensions` header asks for. */
  negotiate(header: string | undefined, reachesAgent: boolean): string[] {
    const requested = header?.split(',').map((uri) => uri.trim()) ?? [];
    return this.extensions(this.declared).flatMap(({ uri = '', required }) => {
      if (requested.includes(uri)) return uri;
      if (!required || !reachesAgent) return [];
      throw new A2aError('EXTENSION_SUPPORT_REQUIRED', `The agent requires the header "A2A-Extensions: ${uri}"`);
    });
  }

  private extensions(card: AgentCard): { uri?: string; required?: boolean }[] {
    return [...(card.capabilities?.extensions ?? []), RESUMABLE_STREAMS_EXTENSION];
  }

  private complete(card: AgentCard): AgentCard {
    const { securitySchemes, addresses } = this.features;
    const { url, grpcAddress } = addresses();
    const shared = { ...(this.tenant && { tenant: this.tenant }), protocolVersion: PROTOCOL_VERSION };
    return {
      ...card,
      supportedInterfaces: [
        { url, protocolBinding: 'JSONRPC', ...shared },
        { url, protocolBinding: 'HTTP+JSON', ...shared },
        { url: grpcAddress, protocolBinding: 'GRPC', ...shared },
      ],
      capabilities: {
        streaming: this.streams,
        pushNotifications: this.pushes,
        extendedAgentCard: this.declaredExtended !== undefined,
        extensions: this.extensions(card),
      },
      securitySchemes,
      securityRequirements: Object.keys(securitySchemes).map((name) => ({ schemes: { [name]: { list: [] } } })),
      defaultInputModes: card.defaultInputModes ?? ['text/plain'],
      defaultOutputModes: card.defaultOutputModes ?? ['text/plain'],
      skills: (card.skills ?? []).map((skill) => ({ ...skill, tags: skill.tags ?? [] })),
    };
  }
}

// Agents are often plain JavaScript, which no compiler has checked.
function checkShape(executor: Partial<AgentExecutor> | undefined): void {
  if (typeof executor?.execute !== 'function') throw new Error('The agent needs an execute(ctx) function');
  if (!executor.card) throw new Error('The agent needs a card with a name, a description and a version');
}
