import { validate as isUuid } from 'uuid';
import { readSettings, withPushAdmin } from '@a2a/server';
import { EXIT, ExitError, type OutputOptions, print, table } from './output.js';

const MAX_LISTED = 1000;

export async function listDeadLetters(options: OutputOptions): Promise<void> {
  const letters = await withPushAdmin(readSettings({}, process.env), (admin) => admin.listDeadLetters(MAX_LISTED));
  const rows = letters.map(({ taskId, configId, caller, deadAt, lastError }) => [
    taskId,
    configId,
    caller,
    deadAt.toISOString(),
    lastError ?? '',
  ]);
  print(
    options,
    letters,
    rows.length > 0
      ? table([['TASK', 'CONFIG', 'CALLER', 'PAUSED', 'LAST ERROR'], ...rows])
      : 'There are no dead letters.',
  );
}

export async function retryDeadLetters(
  taskId: string | undefined,
  configId: string | undefined,
  options: OutputOptions & { all?: boolean },
): Promise<void> {
  const { all = false } = options;
  if (all === (taskId !== undefined)) throw new ExitError(EXIT.usage, 'Give either a task id or --all');
  if (taskId !== undefined && !isUuid(taskId)) throw new ExitError(EXIT.usage, 'That is not a task id');
  const resumed = await withPushAdmin(readSettings({}, process.env), (admin) =>
    admin.retryDeadLetters(taskId, configId),
  );
  if (resumed === 0 && !all) throw new Error('There is no such dead letter');
  print(options, { resumed }, `Resumed ${resumed} webhooks.`);
}

export async function reencrypt(options: OutputOptions): Promise<void> {
  const encrypted = await withPushAdmin(readSettings({}, process.env), (admin) => admin.reencrypt());
  print(options, { encrypted }, `Encrypted ${encrypted} push configs again. None needs an older key now.`);
}
