import type { JsonValue } from '@bufbuild/protobuf';
import { type A2aError, invalidParams } from './errors.js';
import type { MessageJson } from './generated/lf/a2a/v1/task_pb.js';
import { MAX_ID_LENGTH, MAX_NESTING, MAX_PARTS, MAX_REFERENCED_TASKS } from './limits.js';
import type { Part } from './model.js';

export function checkId(id: string | undefined, field: string): void {
  if (id === undefined) return;
  if (id.length > MAX_ID_LENGTH) throw invalidParams(field, `is longer than ${MAX_ID_LENGTH} characters`);
  if (id.includes('\0')) throw invalidParams(field, 'contains a NUL character');
}

export function requireId(id: string | undefined, field: string): void {
  if (!id) throw invalidParams(field, 'is required');
  checkId(id, field);
}

export function tooDeep(field: string): A2aError {
  return invalidParams(field, `is nested deeper than ${MAX_NESTING} levels`);
}

export function checkNesting(value: JsonValue | undefined, field: string, levelsLeft = MAX_NESTING): void {
  if (typeof value !== 'object' || value === null) return;
  if (levelsLeft === 0) throw tooDeep(field);
  for (const child of Object.values(value)) checkNesting(child, field, levelsLeft - 1);
}

export function checkParts(parts: readonly Part[] | undefined, field: string): void {
  if (!parts?.length) throw invalidParams(field, 'needs at least one part');
  if (parts.length > MAX_PARTS) throw invalidParams(field, `has more than ${MAX_PARTS} parts`);
  parts.forEach((part, index) => {
    if (part.text === undefined && part.raw === undefined && part.url === undefined && part.data === undefined) {
      throw invalidParams(`${field}[${index}]`, 'has no content: set one of text, raw, url or data');
    }
    checkNesting(part.data, `${field}[${index}].data`);
    checkNesting(part.metadata, `${field}[${index}].metadata`);
  });
}

export function checkMessage(message: MessageJson | undefined): void {
  if (!message) throw invalidParams('message', 'is required');
  requireId(message.messageId, 'message.messageId');
  if (message.role !== 'ROLE_USER' && message.role !== 'ROLE_AGENT') {
    throw invalidParams('message.role', 'must be ROLE_USER or ROLE_AGENT');
  }
  checkParts(message.parts, 'message.parts');
  checkId(message.taskId, 'message.taskId');
  checkId(message.contextId, 'message.contextId');
  checkNesting(message.metadata, 'message.metadata');
  const references = message.referenceTaskIds ?? [];
  if (references.length > MAX_REFERENCED_TASKS) {
    throw invalidParams('message.referenceTaskIds', `has more than ${MAX_REFERENCED_TASKS} ids`);
  }
  references.forEach((id, index) => {
    requireId(id, `message.referenceTaskIds[${index}]`);
  });
}
