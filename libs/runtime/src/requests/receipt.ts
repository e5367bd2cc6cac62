import { hash } from 'node:crypto';
import type { Message } from '@a2a/protocol';

/** The same for two copies of a message, however their JSON was ordered and whichever transport carried them. */
export function receiptOf(agentKey: string, callerId: string, message: Message): string {
  return hash('sha256', JSON.stringify([agentKey, callerId, message], sortKeys));
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
