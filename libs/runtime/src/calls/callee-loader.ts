import { setImmediate as endOfTick } from 'node:timers/promises';
import type { FoldedTask } from '../log/folded-task.js';
import type { LoadRequest, TaskLoader } from '../log/task-loader.js';
import type { TaskHead, TaskStore } from '../ports/task-store.js';

export interface LoadedCallee {
  readonly head: TaskHead;
  readonly task: FoldedTask;
}

/** A turn that wakes looks at all its open calls at once, and they share two queries. */
export class CalleeLoader {
  private next:
    { readonly requests: Map<string, LoadRequest>; readonly loaded: Promise<Map<string, LoadedCallee>> } | undefined;

  constructor(
    private readonly store: Pick<TaskStore, 'findHeads'>,
    private readonly loader: TaskLoader,
  ) {}

  /** As of `version` if the log still has that, and otherwise as it is now. Undefined for a task that is gone. */
  async load(id: string, version: number | undefined): Promise<LoadedCallee | undefined> {
    // Each reader goes on to change its own fold.
    while (this.next?.requests.has(id)) await endOfTick();
    if (!this.next) {
      const requests = new Map<string, LoadRequest>();
      this.next = { requests, loaded: endOfTick().then(() => this.loadTogether([...requests.values()])) };
    }
    this.next.requests.set(id, { id, version });
    return (await this.next.loaded).get(id);
  }

  private async loadTogether(requests: LoadRequest[]): Promise<Map<string, LoadedCallee>> {
    this.next = undefined;
    const [heads, tasks] = await Promise.all([
      this.store.findHeads(requests.map(({ id }) => id)),
      this.loader.loadAll(requests, 'task'),
    ]);
    const pruned = requests.filter(({ id, version }) => version !== undefined && tasks.get(id)?.version !== version);
    const latest = await this.loader.loadAll(
      pruned.map(({ id }) => ({ id })),
      'task',
    );
    return new Map(
      heads.flatMap((head) => {
        const task = latest.get(head.id) ?? tasks.get(head.id);
        return task ? [[head.id, { head, task }] as const] : [];
      }),
    );
  }
}
