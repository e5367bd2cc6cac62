import { callerKey, type CommittedWrites, type TaskWrite } from '@a2a/runtime';

/** In the order of the parameters of commit-writes.sql. */
const COLUMNS: readonly ((write: TaskWrite) => unknown)[] = [
  ({ id }): unknown => id,
  ({ taskId }): unknown => taskId,
  ({ expectedVersion }): unknown => expectedVersion,
  ({ expectedLease }): unknown => expectedLease,
  ({ create }): unknown => create?.tenant,
  ({ create }): unknown => create?.owner,
  ({ create }): unknown => create?.contextId,
  ({ lines }): unknown => lines,
  ({ count }): unknown => count,
  ({ notes }): unknown => notes,
  ({ artifactsOnly }): unknown => artifactsOnly,
  ({ change }): unknown => change.state,
  ({ change }): unknown => change.statusAt,
  ({ change }): unknown => change.hidden,
  ({ change }): unknown => change.duty?.kind,
  ({ change }): unknown => (change.duty?.kind === 'turn' ? change.duty.lease : undefined),
  ({ receipt }): unknown => receipt,
  ({ pushConfig }): unknown => pushConfig?.id,
  ({ pushConfig }): unknown => pushConfig?.sealed,
  ({ pushConfig }): unknown => pushConfig && JSON.stringify(pushConfig.caller),
  ({ pushConfig }): unknown => pushConfig && callerKey(pushConfig.caller),
  ({ pushConfig }): unknown => pushConfig?.receiver,
  ({ change }): unknown => change.traceparent,
];

export interface WriteRow {
  readonly id: string;
  readonly version: number;
}

export function toParameters(writes: readonly TaskWrite[], nodeId: string): unknown[] {
  return [...COLUMNS.map((column) => writes.map(column)), nodeId];
}

export function toCommitted(rows: readonly WriteRow[]): CommittedWrites {
  return new Map(rows.map(({ id, version }) => [id, version]));
}
