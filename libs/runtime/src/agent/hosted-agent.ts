import {
  A2aError,
  type AgentCard,
  checkMediaTypes,
  LEGACY_VERSION,
  PROTOCOL_VERSION,
  RESUMABLE_STREAMS,
  type SecurityScheme,
  type SendRequest,
} from '@a2a/protocol';
import type { CardSigner } from '../ports/card-signer.js';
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
  readonly cardSigner?: CardSigner | undefined;
}

const RESUMABLE_STREAMS_EXTENSION = {
  uri: RESUMABLE_STREAMS,
  description:
    "Puts each event's number in its metadata. SubscribeToTask with Last-Event-ID resumes after that number.",
};

/** An agent as one tenant of a node serves it. */
export class HostedAgent {
  readonly declared: AgentCard;
  private readonly declaredExtended: AgentCard | undefined;
  private readonly extensions: readonly { uri?: string; required?: boolean }[];
  private readonly published = new Map<AgentCard, Promise<AgentCard>>();

  constructor(
    readonly tenant: string,
    readonly executor: AgentExecutor,
    private readonly features: NodeFeatures,
  ) {
    checkShape(executor);
    const served = { ...features, tenant, hasExtendedCard: executor.extendedCard !== undefined };
    this.declared = readCard(executor.card, served);
    this.declaredExtended = executor.extendedCard && readCard({ ...executor.card, ...executor.extendedCard }, served);
    this.extensions = extensionsOf(this.declaredExtended ?? this.declared);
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

  card(): Promise<AgentCard> {
    return this.publish(this.declared);
  }

  extendedCard(): Promise<AgentCard> | undefined {
    return this.declaredExtended && this.publish(this.declaredExtended);
  }

  /** The extensions to activate, of those that the `A2A-Extensions` header asks for. */
  negotiate(header: string | undefined, reachesAgent: boolean): string[] {
    const requested = header?.split(',').map((uri) => uri.trim()) ?? [];
    return this.extensions.flatMap(({ uri = '', required }) => {
      if (requested.includes(uri)) return uri;
      if (!required || !reachesAgent) return [];
      throw new A2aError('EXTENSION_SUPPORT_REQUIRED', `The agent requires the header "A2A-Extensions: ${uri}"`);
    });
  }

  /** Every sender has authenticated, so the extended card is theirs. */
  checkMediaTypes(request: SendRequest): void {
    checkMediaTypes(request, this.declaredExtended ?? this.declared);
  }

  private publish(declared: AgentCard): Promise<AgentCard> {
    let card = this.published.get(declared);
    if (!card) {
      const keysUrl = `${this.features.addresses().url.replace(/\/$/, '')}/.well-known/jwks.json`;
      card =
        this.features.cardSigner?.sign(this.complete(declared), keysUrl) ?? Promise.resolve(this.complete(declared));
      this.published.set(declared, card);
    }
    return card;
  }

  private complete(card: AgentCard): AgentCard {
    const { securitySchemes } = this.features;
    return {
      ...card,
      supportedInterfaces: interfacesOf(this.tenant, this.features.addresses()),
      capabilities: {
        streaming: this.streams,
        pushNotifications: this.pushes,
        extendedAgentCard: this.declaredExtended !== undefined,
        extensions: extensionsOf(card),
      },
      securitySchemes,
      securityRequirements: Object.keys(securitySchemes).map((name) => ({ schemes: { [name]: { list: [] } } })),
      skills: (card.skills ?? []).map((skill) => ({ ...skill, tags: skill.tags ?? [] })),
    };
  }
}

function extensionsOf(card: AgentCard): { uri?: string; required?: boolean }[] {
  return [...(card.capabilities?.extensions ?? []), RESUMABLE_STREAMS_EXTENSION];
}

/** 1.0 comes first, since some clients take the first match. 0.3 can name a tenant only by a path, which gRPC lacks. */
function interfacesOf(tenant: string, { url, grpcAddress }: PublicAddresses): AgentCard['supportedInterfaces'] {
  const all = (httpUrl: string, fields: object): object[] => [
    { url: httpUrl, protocolBinding: 'JSONRPC', ...fields },
    { url: httpUrl, protocolBinding: 'HTTP+JSON', ...fields },
    { url: grpcAddress, protocolBinding: 'GRPC', ...fields },
  ];
  const legacy = { protocolVersion: LEGACY_VERSION };
  return [
    ...all(url, { ...(tenant && { tenant }), protocolVersion: PROTOCOL_VERSION }),
    ...(tenant ? all(`${url.replace(/\/$/, '')}/${tenant}`, legacy).slice(0, 2) : all(url, legacy)),
  ];
}

// Agents are often plain JavaScript, which no compiler has checked.
function checkShape(executor: Partial<AgentExecutor> | undefined): void {
  if (typeof executor?.execute !== 'function') throw new Error('The agent needs an execute(ctx) function');
  if (!executor.card) throw new Error('The agent needs a card with a name, a description and a version');
}
