import type { AgentCard } from '@a2a/protocol';

/** All that a node needs to answer for an agent, short of running it. */
export interface AgentProfile {
  /** As its author declared it, without the addresses and security schemes that each node fills in. */
  readonly card: AgentCard;
  readonly extendedCard?: AgentCard | undefined;
  readonly cancelable: boolean;
  readonly hasOnCancel: boolean;
}

export interface PublishedAgent {
  readonly key: string;
  /** Of its key and its profile. */
  readonly digest: string;
  /** Null if the reader has it already. */
  readonly profile: AgentProfile | null;
  /** Since a node last published it, by the database's clock. */
  readonly ageMs: number;
}

/** Where nodes tell each other of their named agents. */
export interface AgentStore {
  publish(agents: readonly { readonly key: string; readonly profile: AgentProfile }[]): Promise<void>;
  /** Those that were published within the last day. */
  list(knownDigests: readonly string[]): Promise<PublishedAgent[]>;
}
