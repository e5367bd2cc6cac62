import { validate as isUuid } from 'uuid';
import { readSettings, withPushAdmin } from '@a2a/server';

const MAX_LISTED = 1000;

export async function listDeadLetters({ json }: { json?: boolean }): Promise<void> {
  const letters = await withPushAdmin(readSettings({}, process.env), (admin) => admin.listDeadLetters(MAX_LISTED));
  if (json) console.log(JSON.stringify(letters, null, 2));
  // The table quotes and escapes its strings, some of which callers chose.
  else if (letters.length > 0) console.table(letters);
  else console.log('There are no dead letters.');
}

export async function retryDeadLetters(
  taskId: string | undefined,
  configId: string | undefined,
  { all = false },
): Promise<void> {
  if (all === (taskId !== undefined)) throw new Error('Give either a task id or --all');
  if (taskId !== undefined && !isUuid(taskId)) throw new Error('That is not a task id');
  const count = await withPushAdmin(readSettings({}, process.env), (admin) => admin.retryDeadLetters(taskId, configId));
  if (count === 0 && !all) throw new Error('There is no such dead letter');
  console.log(`Resumed ${count} webhooks.`);
}

export async function reencrypt(): Promise<void> {
  const count = await withPushAdmin(readSettings({}, process.env), (admin) => admin.reencrypt());
  console.log(`Encrypted ${count} push configs again. None needs an older key now.`);
}
