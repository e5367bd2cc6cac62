// Unknown fields are ignored, so a request in another dialect would fail for a cause that misleads, or lose content.
import { A2aError, invalidParams } from './errors.js';
import { isJsonObject } from './model.js';

const RIGHT_PART = '{"text": ...}, {"raw": ...}, {"url": ...} or {"data": ...}';

export function guardRestBody(body: Record<string, unknown>): void {
  if (!('jsonrpc' in body)) return;
  throw new A2aError(
    'INVALID_REQUEST',
    'This is a JSON-RPC envelope: post it to the JSON-RPC URL, or post only its "params" here',
  );
}

export function guardJsonRpcBody(body: Record<string, unknown>): void {
  if ('jsonrpc' in body || !('message' in body)) return;
  const envelope = '{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": ...}';
  throw new A2aError('INVALID_REQUEST', `This is a REST body: post it to /message:send, or wrap it as ${envelope}`);
}

/** For the message of a 1.0 request, as it was sent. */
export function guardMessage(message: unknown): void {
  if (!isJsonObject(message)) return;
  const { content, parts, role } = message;
  if (content && !parts)
    throw invalidParams('message.content', 'is called "parts" in A2A 1.0: send "parts": [{"text": ...}]');
  if (typeof role === 'string' && /^(?:role_|)(?:user|agent)$/i.test(role) && !/^ROLE_[A-Z]+$/.test(role)) {
    throw invalidParams('message.role', `is spelt "ROLE_${role.toUpperCase().replace('ROLE_', '')}" in A2A 1.0`);
  }
  if (!Array.isArray(parts)) return;
  parts.forEach((part: unknown, index) => {
    const older = isJsonObject(part) && ['kind', 'type', 'file'].find((name) => (part[name] ?? null) !== null);
    if (older)
      throw invalidParams(`message.parts[${index}].${older}`, `is not in A2A 1.0, where a part is ${RIGHT_PART}`);
  });
}
