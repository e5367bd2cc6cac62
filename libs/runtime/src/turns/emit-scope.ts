import { createHash } from 'node:crypto';
import type { ArtifactOptions } from '../agent/agent.js';

/** Where an emit is made: in one step of a run, or outside all of them. */
export class EmitScope {
  isOpen = true;
  /** From an artifact's id to whether this scope appended to it. */
  readonly written = new Map<string, boolean>();
  private readonly lastDefaultIds = new Map<string | undefined, string>();
  private defaultIdCount = 0;

  constructor(
    /** Async context outlives a run and leaks between them, so a scope knows whose it is. */
    readonly run: object,
    private readonly turn: number,
    readonly step?: { readonly name: string; readonly isTransaction: boolean },
  ) {}

  /** Depends only on the turn, the step and the order of its own emits, so a re-run gives the same ids. */
  artifactId({ artifactId, name, append }: ArtifactOptions): string {
    if (artifactId !== undefined) return artifactId;
    const id = (append ? this.lastDefaultIds.get(name) : undefined) ?? this.nextDefaultId();
    this.lastDefaultIds.set(name, id);
    return id;
  }

  private nextDefaultId(): string {
    const step = this.step ? `-${createHash('sha256').update(this.step.name).digest('hex').slice(0, 12)}` : '';
    return `artifact-${this.turn}${step}-${++this.defaultIdCount}`;
  }
}
