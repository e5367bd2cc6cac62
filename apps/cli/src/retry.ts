import { A2aError } from '@a2a/protocol';
import { parseDuration, type Retried } from '@a2a/runtime';
import { readSettings, withTaskAdmin } from '@a2a/server';
import { EXIT, ExitError, type OutputOptions, print } from './output.js';

type Result = { readonly taskId: string } & (Retried | { readonly error: string });

export async function retry(task: string | undefined, options: OutputOptions & { since?: string }): Promise<void> {
  if ((task === undefined) === (options.since === undefined))
    throw new ExitError(EXIT.usage, 'Give either a task id or --since');
  if (task === undefined) return retrySince(timeOf(options.since ?? ''), options);
  const taskId = task.trim().toLowerCase();
  const result = { taskId, ...(await withTaskAdmin(readSettings({}, process.env), (admin) => admin.retry(taskId))) };
  print(options, result, describe(result));
}

async function retrySince(since: Date, options: OutputOptions): Promise<void> {
  const results: Result[] = [];
  await withTaskAdmin(readSettings({}, process.env), async (admin) => {
    for (const taskId of await admin.findFailed(since)) {
      try {
        const retried = await admin.retry(taskId);
        if (retried.isNew) results.push({ taskId, ...retried });
      } catch (error) {
        if (!(error instanceof A2aError)) throw error;
        results.push({ taskId, error: error.message });
        process.exitCode = EXIT.failed;
      }
    }
  });
  print(
    options,
    results,
    results.map(describe).join('\n') || `No task that failed since ${since.toISOString()} is left to run again.`,
  );
}

function describe(result: Result): string {
  if ('error' in result) return `${result.taskId}: ${result.error}`;
  return `${result.taskId} ${result.isNew ? 'runs again' : 'was run again before,'} as ${result.retryId}`;
}

function timeOf(text: string): Date {
  const ago = parseDuration(text);
  const time =
    ago !== undefined ? Date.now() - ago : /^\d{4}-\d\d-\d\d/.test(text.trim()) ? Date.parse(text.trim()) : NaN;
  if (!Number.isNaN(time)) return new Date(time);
  throw new ExitError(EXIT.usage, '--since must be a duration such as 2h, or a time such as 2027-01-02T08:00Z');
}
