import {
  type Artifact,
  isTerminal,
  type Part,
  RESUMABLE_STREAMS,
  type Task,
  type TaskEvent,
  type TaskState,
  type TaskStatus,
} from '@a2a/protocol';
import { type OutputOptions, print, printable } from '../output.js';

export function stateName(state: string): string {
  return state.replace('TASK_STATE_', '').toLowerCase().replace('_', '-');
}

export function describeParts(parts: readonly Part[] = []): string {
  return parts
    .map(
      ({ text, data, url, filename, mediaType }) =>
        text ?? `${data === undefined ? (url ?? `[${filename ?? mediaType ?? 'file'}]`) : JSON.stringify(data)}\n`,
    )
    .join('');
}

/**
 * Prints a task's events: its output on standard output and its progress on standard error, or each event as JSON.
 * It remembers what it has printed, so that a snapshot after a reconnect adds only what is new.
 */
export class EventPrinter {
  taskId: string | undefined;
  state: TaskState | undefined;
  lastEventId: number | undefined;
  private readonly printed = new Map<string, string>();
  private lastStatus: string | undefined;
  private lastArtifactId: string | undefined;
  private isMidLine = false;

  constructor(private readonly options: OutputOptions) {}

  get hasEnded(): boolean {
    return this.state !== undefined && isTerminal(this.state);
  }

  take(event: TaskEvent): void {
    const { task, message, statusUpdate, artifactUpdate } = event;
    const { metadata } = task ?? message ?? statusUpdate ?? artifactUpdate ?? {};
    const { eventId } = (metadata?.[RESUMABLE_STREAMS] ?? {}) as { eventId?: number };
    if (eventId !== undefined && eventId === this.lastEventId) return;
    this.lastEventId = eventId;
    if (this.options.json) print(this.options, event, '');
    else if (task) this.showTask(task);
    else if (statusUpdate) this.showStatus(statusUpdate.status);
    else if (artifactUpdate) this.showArtifact(artifactUpdate.artifact, artifactUpdate.append === true);
    else this.write(describeParts(message?.parts));
    this.taskId ??= task?.id;
    this.state = message ? 'TASK_STATE_COMPLETED' : ((task ?? statusUpdate)?.status.state ?? this.state);
  }

  endLine(): void {
    if (this.isMidLine) this.write('\n');
  }

  note(text: string): void {
    // Only where both streams show together: output that is piped stays exactly the agent's.
    if (process.stdout.isTTY) this.endLine();
    console.error(printable(text));
  }

  private showTask({ id, status, artifacts = [] }: Task): void {
    if (this.taskId === undefined) this.note(`task ${id}`);
    for (const artifact of artifacts) this.showArtifact(artifact, false);
    this.showStatus(status);
  }

  private showStatus({ state, message }: TaskStatus): void {
    const line = `[${stateName(state)}] ${describeParts(message?.parts)}`.trimEnd();
    if (line !== this.lastStatus) this.note(line);
    this.lastStatus = line;
  }

  private showArtifact({ artifactId, parts }: Artifact, append: boolean): void {
    const before = this.printed.get(artifactId) ?? '';
    const text = describeParts(parts);
    const continues = append || text.startsWith(before);
    this.printed.set(artifactId, append ? before + text : text);
    const fresh = continues && !append ? text.slice(before.length) : text;
    if (continues && fresh === '') return;
    if (!continues || artifactId !== this.lastArtifactId) this.endLine();
    if (!continues) this.note(`[${artifactId} starts again]`);
    this.lastArtifactId = artifactId;
    this.write(fresh);
  }

  private write(text: string): void {
    process.stdout.write(printable(text));
    if (text !== '') this.isMidLine = !text.endsWith('\n');
  }
}
