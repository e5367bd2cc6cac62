import type { Artifact, Part, TaskEvent } from '@a2a/protocol';

export type ArtifactsById = ReadonlyMap<string, Artifact>;

/** The artifacts after `events`, for reading: text that is appended to text joins it. */
export function artifactsAfter(before: ArtifactsById, events: readonly TaskEvent[]): ArtifactsById {
  const artifacts = new Map(before);
  const replace = (artifact: Artifact): Artifact => {
    const copy = { ...artifact, parts: [...artifact.parts] };
    artifacts.set(artifact.artifactId, copy);
    return copy;
  };
  for (const { task, artifactUpdate } of events) {
    if (task) artifacts.clear();
    task?.artifacts?.forEach(replace);
    if (!artifactUpdate) continue;
    const { artifact, append } = artifactUpdate;
    const known = artifacts.get(artifact.artifactId);
    if (!append || !known) replace(artifact);
    // What `before` holds is copied once, and not for each chunk.
    else appendTo(known === before.get(artifact.artifactId) ? replace(known) : known, artifact);
  }
  return artifacts;
}

function appendTo(known: Artifact, { parts, ...labels }: Artifact): void {
  Object.assign(known, labels);
  for (const part of parts) {
    const last: Part | undefined = known.parts.at(-1);
    if (last?.text === undefined || part.text === undefined) known.parts.push(part);
    else known.parts[known.parts.length - 1] = { text: last.text + part.text };
  }
}
