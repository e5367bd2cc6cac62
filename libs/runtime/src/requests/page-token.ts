import { invalidParams } from '@a2a/protocol';

/** A token holds the position itself, so it outlives the row that it was made from. It grants nothing. */
export function toPageToken(position: string): string {
  return Buffer.from(position).toString('base64url');
}

/** Gives the groups of `shape`. */
export function fromPageToken(token: string, shape: RegExp): string[] {
  const position = Buffer.from(token, 'base64url').toString();
  const match = toPageToken(position) === token ? shape.exec(position) : null;
  if (!match) throw invalidParams('pageToken', 'is not a nextPageToken that this operation gave');
  return match.slice(1);
}
