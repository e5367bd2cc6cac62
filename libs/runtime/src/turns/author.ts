import { createHash } from 'node:crypto';
import type { ArtifactOptions } from '../agent/agent.js';
import type { Operation } from '../journal/journal.js';
import { TURN_SCOPE } from '../log/note.js';

/** Who makes an emit: one try of a step, or the code outside all steps. */
export class Author {
  private readonly lastDefaultIds = new Map<string | undefined, string>();
  private defaultIdCount = 0;

  constructor(
    private readonly turn: number,
    private readonly step?: Operation,
  ) {}

  get op(): number {
    return this.step?.number ?? TURN_SCOPE;
  }

  /** Depends only on the turn, the step and the order of its own emits, so a re-run gives the same ids. */
  artifactId({ artifactId, name, append }: ArtifactOptions): string {
    if (artifactId !== undefined) return artifactId;
    const id = (append ? this.lastDefaultIds.get(name) : undefined) ?? this.nextDefaultId();
    this.lastDefaultIds.set(name, id);
    return id;
  }

  private nextDefaultId(): string {
    const count = ++this.defaultIdCount;
    if (!this.step) return `artifact-${this.turn}-${count}`;
    const { name, path } = this.step;
    const digest = createHash('sha256').update(path.length === 1 ? name : `\0${JSON.stringify(path)}`);
    return `artifact-${this.turn}-${digest.digest('hex').slice(0, 12)}-${count}`;
  }
}
