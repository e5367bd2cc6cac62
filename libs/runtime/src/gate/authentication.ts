import { A2aError, type SecurityScheme, unavailable } from '@a2a/protocol';
import type { Authenticator, Caller, Credentials } from '../ports/authorization.js';
import type { Logger } from '../ports/logger.js';
import { withDeadline } from '../timing/deadline.js';

/** Names the caller by the first authenticator that knows the credentials. */
export class Authentication {
  constructor(
    private readonly authenticators: readonly Authenticator[],
    private readonly timeoutMs: number,
    private readonly log: Logger,
  ) {}

  get securitySchemes(): Record<string, SecurityScheme> {
    return Object.fromEntries(this.authenticators.flatMap(({ securitySchemes }) => Object.entries(securitySchemes)));
  }

  async identify(credentials: Credentials): Promise<Caller> {
    for (const authenticator of this.authenticators) {
      const caller = await this.ask(authenticator, credentials);
      if (caller) return caller;
    }
    const wasSent = credentials.header('authorization') !== undefined;
    const message = wasSent
      ? 'The credentials were not accepted'
      : 'Credentials are required, as the agent card describes';
    throw new A2aError('UNAUTHENTICATED', message, {
      challenge: `Bearer realm="a2a"${wasSent ? ', error="invalid_token"' : ''}`,
    });
  }

  private async ask(authenticator: Authenticator, credentials: Credentials): Promise<Caller | undefined> {
    try {
      const answer = authenticator.authenticate(credentials);
      const timedOut = (): Error => new Error(`No answer within ${this.timeoutMs} ms`);
      const caller = answer instanceof Promise ? await withDeadline(answer, this.timeoutMs, timedOut) : answer;
      if (caller && (typeof caller.id !== 'string' || caller.id === '')) throw new Error('It gave a caller with no id');
      return caller;
    } catch (error) {
      this.log.error({ err: error }, 'An authenticator failed');
      throw unavailable('The credentials could not be checked');
    }
  }
}
