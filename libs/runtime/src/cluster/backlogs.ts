import type { DeliveryStore } from '../ports/delivery-store.js';
import type { DutyStore } from '../ports/duty-store.js';

const MAX_COUNTED = 1_000_000;

/** Counts for the whole cluster, which every node reports alike. */
export interface Backlogs {
  readonly queuedTurns: number;
  readonly waitingWebhooks: number;
  readonly deadLetters: number;
}

export interface BacklogStores {
  readonly duties: Pick<DutyStore, 'countQueued'>;
  readonly deliveries: Pick<DeliveryStore, 'countBacklog'>;
}

export async function countBacklogs({ duties, deliveries }: BacklogStores): Promise<Backlogs> {
  const [queuedTurns, { waiting, dead }] = await Promise.all([
    duties.countQueued(MAX_COUNTED),
    deliveries.countBacklog(),
  ]);
  return { queuedTurns, waitingWebhooks: waiting, deadLetters: dead };
}
