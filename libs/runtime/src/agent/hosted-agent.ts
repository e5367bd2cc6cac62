import {
  type AgentCard,
  AgentCardSchema,
  canonicalJson,
  messageOf,
  PROTOCOL_VERSION,
  RESUMABLE_STREAMS,
  type SecurityScheme,
} from '@a2a/protocol';
import type { AgentExecutor } from './agent.js';
import { throughJson } from './content.js';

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
  readonly extensionUris: readonly string[];
  private readonly declared: AgentCard;
  private readonly declaredExtended: AgentCard | undefined;

  constructor(
    readonly tenant: string,
    readonly executor: AgentExecutor,
    private readonly features: NodeFeatures,
  ) {
    checkShape(executor);
    this.declared = readCard(executor.card);
    this.declaredExtended = executor.extendedCard && readCard({ ...executor.card, ...executor.extendedCard });
    this.extensionUris = this.extensions(this.declared).flatMap(({ uri }) => uri ?? []);
  }

  get resumable(): boolean {
    return this.executor.resumable === true;
  }

  get card(): AgentCard {
    return this.complete(this.declared);
  }

  get extendedCard(): AgentCard | undefined {
    return this.declaredExtended && this.complete(this.declaredExtended);
  }

  private extensions(card: AgentCard): { uri?: string }[] {
    return [...(card.capabilities?.extensions ?? []), RESUMABLE_STREAMS_EXTENSION];
  }

  private complete(card: AgentCard): AgentCard {
    const { push, securitySchemes, addresses } = this.features;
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
        streaming: true,
        pushNotifications: push,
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

function readCard(input: AgentCard): AgentCard {
  let card: AgentCard;
  try {
    card = canonicalJson(AgentCardSchema, throughJson(input), 'card');
  } catch (error) {
    throw new Error(`The agent's card is invalid. ${messageOf(error)}`, { cause: error });
  }
  const missing = [
    ...(['name', 'description', 'version'] as const).filter((field) => !card[field]),
    ...(card.skills ?? []).flatMap((skill, index) =>
      (['id', 'name', 'description'] as const)
        .filter((field) => !skill[field])
        .map((field) => `skills[${index}].${field}`),
    ),
  ];
  if (missing.length > 0) throw new Error(`The agent's card lacks ${missing.join(', ')}`);
  return card;
}
