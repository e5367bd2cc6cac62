import { createHash, timingSafeEqual } from 'node:crypto';
import type { Authenticator, Caller, Credentials } from '@a2a/runtime';

export interface ApiKey {
  readonly tenant?: string | undefined;
  readonly caller: string;
  readonly key: string;
}

export class ApiKeyAuthenticator implements Authenticator {
  readonly securitySchemes = {
    apiKey: { httpAuthSecurityScheme: { scheme: 'Bearer', description: 'An API key from the operator' } },
  };
  private readonly known: readonly { digest: Buffer; caller: Caller }[];

  constructor(keys: readonly ApiKey[]) {
    this.known = keys.map(({ tenant, caller, key }) => ({
      digest: digestOf(key),
      caller: { id: caller, ...(tenant && { tenant }) },
    }));
  }

  authenticate(credentials: Credentials): Caller | undefined {
    const token = bearerToken(credentials);
    if (!token) return undefined;
    // Digests have one length, and every key is compared, so the time taken says nothing about any key.
    const digest = digestOf(token);
    return this.known.filter((known) => timingSafeEqual(known.digest, digest))[0]?.caller;
  }
}

export function bearerToken(credentials: Credentials): string | undefined {
  return /^Bearer +(\S+)$/i.exec(credentials.header('authorization')?.trim() ?? '')?.[1];
}

function digestOf(key: string): Buffer {
  return createHash('sha256').update(key).digest();
}
