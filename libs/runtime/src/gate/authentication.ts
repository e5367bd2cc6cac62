import { MAX_ID_LENGTH, type SecurityScheme, unauthenticated, unavailable } from '@a2a/protocol';
import type { Authenticator, Caller, Credentials, Identity } from '../ports/authorization.js';
import type { Telemetry } from '../ports/metrics.js';
import { withDeadline } from '../timing/deadline.js';

export interface Authenticated {
  readonly caller: Caller;
  /** In milliseconds since the epoch. */
  readonly expiresAt: number;
}

/** Names the caller by the first authenticator that knows the credentials. */
export class Authentication {
  readonly securitySchemes: Record<string, SecurityScheme> = {};

  constructor(
    private readonly authenticators: readonly Authenticator[],
    private readonly timeoutMs: number,
    private readonly telemetry: Telemetry,
  ) {
    for (const { securitySchemes } of authenticators) Object.assign(this.securitySchemes, securitySchemes);
  }

  async identify(credentials: Credentials, logFields: Record<string, unknown>): Promise<Authenticated> {
    for (const authenticator of this.authenticators) {
      const known = await this.ask(authenticator, credentials);
      if (known && known.expiresAt > Date.now()) return known;
    }
    const wasSent = credentials.header('authorization') !== undefined;
    const reason = wasSent
      ? 'The credentials were not accepted'
      : 'Credentials are required, as the agent card describes';
    this.telemetry.log.warn({ ...logFields, reason }, 'Denied');
    this.telemetry.metrics.denial('authentication');
    throw unauthenticated(reason, wasSent);
  }

  private async ask(authenticator: Authenticator, credentials: Credentials): Promise<Authenticated | undefined> {
    try {
      const answer = authenticator.authenticate(credentials);
      const timedOut = (): Error => new Error(`No answer within ${this.timeoutMs} ms`);
      const identity = answer && 'then' in answer ? await withDeadline(answer, this.timeoutMs, timedOut) : answer;
      return identity
        ? { caller: callerOf(identity), expiresAt: identity.expiresAt?.getTime() ?? Infinity }
        : undefined;
    } catch (error) {
      this.telemetry.log.error({ err: error }, 'An authenticator failed');
      throw unavailable('The credentials could not be checked');
    }
  }
}

/** Only the first "#" can end the issuer, so callers of different issuers never share an id. */
function callerOf({ issuer, subject, tenant = '', scopes = [] }: Identity): Caller {
  if (!isName(issuer) || !isName(subject) || subject === '' || (issuer || subject).includes('#')) {
    throw new Error(
      `An identity needs an issuer with no "#" and a subject, each of at most ${MAX_ID_LENGTH} characters`,
    );
  }
  return { id: issuer === '' ? subject : `${issuer}#${subject}`, issuer, subject, tenant, scopes: [...scopes] };
}

export function isName(value: unknown): value is string {
  return typeof value === 'string' && value.length <= MAX_ID_LENGTH && value.isWellFormed() && !value.includes('\0');
}
