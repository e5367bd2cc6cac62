import { type Artifact, artifactAfter, type Retraction } from '@a2a/protocol';
import { TURN_SCOPE } from './note.js';

export interface ArtifactEmit {
  readonly op: number;
  readonly artifact: Artifact;
  /** As the agent asked, whether or not there was something to append to. */
  readonly append: boolean;
  readonly lastChunk: boolean;
}

/** What one scope wrote to an artifact: one emit, or a stretch of text chunks joined into one. */
export interface ArtifactWrite extends ArtifactEmit {
  readonly size: number;
  /** Appends have been joined to it. */
  readonly joined?: boolean;
  /** It is off the artifact until a re-run reaches its operation. */
  readonly withheld?: boolean;
}

export interface LedgerData {
  /** The artifact as the turn found it. */
  readonly base: Artifact | undefined;
  readonly writes: readonly ArtifactWrite[];
}

/** Who wrote what to one artifact in one turn, so that any scope's share can be taken off it again. */
export class ArtifactLedger implements LedgerData {
  constructor(
    readonly base: Artifact | undefined,
    public writes: ArtifactWrite[],
    /** A running turn needs only the accounts, and must not hold all that it has streamed. */
    private readonly keepsContent: boolean,
  ) {}

  get isEmpty(): boolean {
    return !this.base && !this.writes.some(({ withheld }) => !withheld);
  }

  /** What the artifact should be. The protocol cannot remove an artifact, so one that should not exist is emptied. */
  expected(artifactId: string): { artifact: Artifact; lastChunk: boolean } {
    const shown = this.writes.filter(({ withheld }) => !withheld);
    return {
      artifact: artifactAfter(this.base, shown) ?? { artifactId, parts: [{ text: '' }] },
      lastChunk: shown.at(-1)?.lastChunk ?? false,
    };
  }

  withoutContent(): ArtifactLedger {
    return new ArtifactLedger(this.base && skeletonOf(this.base), this.writes.map(accountOf), false);
  }

  add(write: ArtifactWrite): void {
    const last = this.writes.at(-1);
    if (!last || last.withheld || !continues(last, write)) {
      this.writes.push(this.keepsContent ? write : accountOf(write));
      return;
    }
    const artifact = this.keepsContent ? withText(last.artifact, textOf(last) + textOf(write)) : last.artifact;
    const { op, append, size } = last;
    this.writes[this.writes.length - 1] = {
      op,
      artifact,
      append,
      lastChunk: false,
      size: size + write.size,
      joined: true,
    };
  }

  /** Moves the operation's first withheld write to the end of the artifact. */
  restore(op: number): void {
    const index = this.writes.findIndex((write) => write.withheld && write.op === op);
    if (index >= 0) for (const write of this.writes.splice(index, 1)) this.writes.push({ ...write, withheld: false });
  }

  /** Gives the size of what went. */
  drop(isDropped: (write: ArtifactWrite) => boolean): number {
    let size = 0;
    this.writes = this.writes.filter((write) => {
      if (!isDropped(write)) return true;
      size += write.size;
      return false;
    });
    return size;
  }

  /** Gives the size of what went for good. */
  retract({ withheld, kept = Infinity, shortened }: Retraction): number {
    const setAside = new Set(withheld);
    let [outsideSteps, trimmed] = [0, 0];
    const dropped = this.drop(({ op }) => op === TURN_SCOPE && ++outsideSteps > kept);
    const lastKept = this.writes.findLast(({ op }) => op === TURN_SCOPE);
    this.writes = this.writes.map((write) => {
      if (setAside.has(write.op)) return { ...write, withheld: true };
      if (!shortened || write !== lastKept) return write;
      trimmed = write.size - shortened.size;
      const artifact = withText(write.artifact, textOf(write).slice(0, shortened.length));
      return { ...write, artifact, size: shortened.size };
    });
    return dropped + trimmed;
  }
}

/** Whether `next` only adds text to `write`, so that the two can stand as one. */
export function continues(write: ArtifactEmit, next: ArtifactEmit): boolean {
  const { name = write.artifact.name, description = write.artifact.description } = next.artifact;
  return (
    next.append &&
    next.op === write.op &&
    isTextChunk(next) &&
    textOf(next) !== '' &&
    isTextChunk(write) &&
    name === write.artifact.name &&
    description === write.artifact.description &&
    next.artifact.parts[0]?.mediaType === write.artifact.parts[0]?.mediaType
  );
}

export function isTextChunk({ artifact: { parts, metadata, extensions }, lastChunk }: ArtifactEmit): boolean {
  const part = parts[0];
  if (lastChunk || metadata || extensions || parts.length !== 1) return false;
  return part?.text !== undefined && !part.metadata && !part.filename;
}

export function textOf({ artifact }: ArtifactEmit): string {
  return artifact.parts[0]?.text ?? '';
}

export function withText(artifact: Artifact, text: string): Artifact {
  return { ...artifact, parts: [{ ...artifact.parts[0], text }] };
}

function skeletonOf({ artifactId }: Artifact): Artifact {
  return { artifactId, parts: [] };
}

/** Keeps what `continues` looks at, so that a ledger joins the same writes with content and without. */
function accountOf(write: ArtifactWrite): ArtifactWrite {
  const { op, append, lastChunk, size, joined = false, withheld = false } = write;
  const artifact = isTextChunk(write) ? withText(write.artifact, '') : skeletonOf(write.artifact);
  return { op, artifact, append, lastChunk, size, joined, withheld };
}
