import { atMost, callerKey, type Delivery, Repeater, StoreUnavailable } from '@a2a/runtime';
import { deliver, type DeliveryServices } from './deliver.js';

const POLL_MS = 200;
const EXPIRY_CHECK_MS = 10_000;
const LAST_REQUESTS_MS = 2000;
const CLAIM_BATCH = 32;
/** Deliveries at once. A receiver or a caller that has its share gets no more, so a dead one cannot take them all. */
const MAX_IN_ALL = 1024;
const MAX_PER_CALLER = 256;
const MAX_PER_RECEIVER = 32;

export interface DispatcherServices extends DeliveryServices {
  readonly agentKeys: readonly string[];
  readonly pushDeadLetterMs: number;
}

/** Claims the push configs that are owed events, from any node's tasks, and delivers each on its own. */
export class WebhookDispatcher {
  private readonly running = new Map<Delivery, Promise<void>>();
  private readonly claimer: Repeater;
  private readonly expirer: Repeater;
  private isStopping = false;
  private isHoldingBack = false;

  constructor(private readonly services: DispatcherServices) {
    const { deliveries, pushDeadLetterMs, log } = services;
    this.claimer = new Repeater(
      () => this.claim(),
      () => POLL_MS,
      log,
    );
    const expire = (): Promise<void> => deliveries.expireDeadLetters(pushDeadLetterMs);
    this.expirer = new Repeater(expire, () => Math.min(EXPIRY_CHECK_MS, pushDeadLetterMs), log);
  }

  start(): void {
    this.claimer.start();
    this.expirer.start();
  }

  /** A request that is cut off is repeated by another node. */
  async stop(): Promise<void> {
    this.isStopping = true;
    await Promise.all([this.claimer.stop(), this.expirer.stop()]);
    await atMost(LAST_REQUESTS_MS, Promise.all(this.running.values()));
    this.services.client.close();
    await atMost(LAST_REQUESTS_MS, Promise.all(this.running.values()));
  }

  private async claim(): Promise<void> {
    const { deliveries, nodeId, agentKeys } = this.services;
    const hasMoreToMark = await deliveries.markDue();
    const running = [...this.running.keys()];
    const busyReceivers = keysAtLimit(
      running.map(({ receiver }) => receiver),
      MAX_PER_RECEIVER,
    );
    const busyCallers = keysAtLimit(
      running.map(({ caller }) => callerKey(caller)),
      MAX_PER_CALLER,
    );
    const limit = Math.min(CLAIM_BATCH, MAX_IN_ALL - running.length);
    this.isHoldingBack = busyReceivers.length > 0 || busyCallers.length > 0 || limit < CLAIM_BATCH;
    const held = running.map(({ claim }) => claim);
    const claimed = await deliveries.claim({ lease: nodeId, agentKeys, limit, held, busyReceivers, busyCallers });
    for (const delivery of claimed) this.running.set(delivery, this.run(delivery));
    if (hasMoreToMark || claimed.length === CLAIM_BATCH) this.claimer.wake();
  }

  private async run(delivery: Delivery): Promise<void> {
    // After an error the claim stays under this node's lease, and is taken up again.
    await deliver(delivery, this.services, () => this.isStopping).catch((error: unknown) => {
      if (!(error instanceof StoreUnavailable)) this.services.log.error({ err: error }, 'A webhook delivery broke off');
    });
    this.running.delete(delivery);
    if (this.isHoldingBack) this.claimer.wake();
  }
}

function keysAtLimit(keys: readonly string[], limit: number): string[] {
  const counts = new Map<string, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts].filter(([, count]) => count >= limit).map(([key]) => key);
}
