import { A2AService } from '@a2a/protocol';
import { message } from './client.js';
import { SINK } from './receiver.js';

/** A valid request about a task, made from the operation's generated definition so that none can be missed. */
export function requestFor(operation, taskId) {
  const { field } = A2AService.methods.find(({ name }) => name === operation).input;
  return {
    ...(field.id && { id: field.taskId ? 'hook' : taskId }),
    ...(field.taskId && { taskId }),
    ...(field.url && { url: SINK }),
    ...(field.message && { message: message('ask', { taskId }) }),
  };
}
