import type { Credentials } from '@a2a/runtime';

export function bearerToken(credentials: Credentials): string | undefined {
  return /^Bearer +(\S+)$/i.exec(credentials.header('authorization')?.trim() ?? '')?.[1];
}
