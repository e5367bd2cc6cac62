/** A key as it is pasted, perhaps with its scheme. Undefined if it cannot be one, or go in a header. */
export function keyIn(typed: string): string | undefined {
  return /^(?:Bearer +|)([\x21-\x7e]+)$/i.exec(typed.trim())?.[1];
}

export const NOT_A_KEY = 'A key has only ASCII letters, digits and punctuation, and no spaces.';

/** The one task id in a pasted id, link or log line. */
export function taskIdIn(typed: string): string | undefined {
  const ids = new Set(typed.toLowerCase().match(/\b[\da-f]{8}-[\da-f]{4}-[\da-f]{4}-[\da-f]{4}-[\da-f]{12}\b/g));
  return ids.size === 1 ? [...ids][0] : undefined;
}

export function fieldOf(form: HTMLFormElement, name: string): string {
  const value = new FormData(form).get(name);
  return typeof value === 'string' ? value : '';
}
