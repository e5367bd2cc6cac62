import type { AgentCard } from '@a2a/protocol';
import { withDeadline } from '../timing/deadline.js';

const FRESH_MS = 5 * 60_000;
const RETRY_MS = 5000;
const PATIENCE_MS = 3000;

/** The card of an agent that another server runs. Strangers may ask for it, so it is fetched only now and then. */
export class FetchedCard {
  private card: Promise<AgentCard>;
  private staleAt = 0;

  /** @param declared Stands in until the other server has answered. */
  constructor(
    declared: AgentCard,
    private readonly fetch: () => Promise<AgentCard>,
  ) {
    this.card = Promise.resolve(declared);
  }

  get current(): Promise<AgentCard> {
    if (performance.now() < this.staleAt) return this.card;
    const last = this.card;
    this.staleAt = performance.now() + FRESH_MS;
    return (this.card = withDeadline(this.fetch(), PATIENCE_MS, () => new Error('No card came')).catch(() => {
      this.staleAt = performance.now() + RETRY_MS;
      return last;
    }));
  }
}
