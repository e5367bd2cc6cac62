import type { AgentCard } from '@a2a/protocol';

export interface CardSigner {
  /** As JWKs. */
  publicKeys(): Promise<object[]>;
  sign(card: AgentCard, keysUrl: string): Promise<AgentCard>;
}
