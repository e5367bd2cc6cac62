import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Authenticator, DeliveryStore, DutyStore, InspectionStore, Runtime, Telemetry } from '@a2a/runtime';

export const CONSOLE_PARTS = Symbol('console parts');

export interface ConsoleParts extends Telemetry {
  /** Knows the operator's key and no other. */
  readonly operator: Authenticator;
  readonly runtime: Runtime;
  readonly inspection: InspectionStore;
  readonly duties: Pick<DutyStore, 'countQueued'>;
  readonly deliveries: Pick<DeliveryStore, 'countBacklog' | 'retryDeadLetters'>;
  /** Those that this node serves. */
  readonly tenants: readonly string[];
  /** What the node's A2A port does with a request. */
  readonly serveA2a: (request: IncomingMessage, response: ServerResponse) => void;
}
