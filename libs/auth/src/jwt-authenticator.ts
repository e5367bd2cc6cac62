import { decodeJwt, errors, type JWTPayload, jwtVerify, type JWTVerifyGetKey } from 'jose';
import type { SecurityScheme } from '@a2a/protocol';
import { type Authenticator, type Credentials, type Identity, isName, type Logger } from '@a2a/runtime';
import { bearerToken } from './bearer-token.js';
import { discoveryUrl, issuerKeys } from './issuer-keys.js';

/** All asymmetric, so that no public key can be used as a shared secret. */
export const JWT_ALGORITHMS = [
  'RS256',
  'RS384',
  'RS512',
  'PS256',
  'PS384',
  'PS512',
  'ES256',
  'ES384',
  'ES512',
  'EdDSA',
  'Ed25519',
] as const;

/** For `nbf` only: the gate holds `exp` exactly. */
const CLOCK_SKEW_SECONDS = 30;

export interface JwtOptions {
  readonly issuer: string;
  readonly audiences: readonly string[];
  readonly algorithms: readonly string[];
  /** By default it is found through OpenID Connect discovery. */
  readonly jwksUrl: string | undefined;
  readonly callerClaim: string;
  readonly tenantClaim: string;
  readonly scopesClaim: string;
}

/** Accepts the bearer tokens of one issuer. */
export class JwtAuthenticator implements Authenticator {
  readonly securitySchemes: Record<string, SecurityScheme>;
  private readonly keys: JWTVerifyGetKey;

  constructor(
    schemeName: string,
    private readonly options: JwtOptions,
    private readonly log: Logger,
  ) {
    const { issuer, jwksUrl } = options;
    const description = `A token from ${issuer} for the audience ${options.audiences.join(' or ')}`;
    const scheme: SecurityScheme = jwksUrl
      ? { httpAuthSecurityScheme: { scheme: 'Bearer', bearerFormat: 'JWT', description } }
      : { openIdConnectSecurityScheme: { openIdConnectUrl: discoveryUrl(issuer), description } };
    this.securitySchemes = { [schemeName]: scheme };
    this.keys = issuerKeys(issuer, jwksUrl);
  }

  async authenticate(credentials: Credentials): Promise<Identity | undefined> {
    const { issuer, audiences, algorithms } = this.options;
    const token = bearerToken(credentials);
    if (!token || claimedIssuer(token) !== issuer) return undefined;
    const checks = { issuer, audience: [...audiences], algorithms: [...algorithms], requiredClaims: ['exp'] };
    let outage: { error: unknown } | undefined;
    const keys: JWTVerifyGetKey = async (...about) => {
      try {
        return await this.keys(...about);
      } catch (error) {
        if (!(error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys))
          outage = { error };
        throw error;
      }
    };
    try {
      return this.identityOf((await jwtVerify(token, keys, { ...checks, clockTolerance: CLOCK_SKEW_SECONDS })).payload);
    } catch (error) {
      // Keys that cannot be fetched say nothing about the token, so the caller should try again.
      if (outage) throw outage.error;
      this.log.warn({ issuer, cause: error instanceof Error ? error.message : undefined }, 'A token was refused');
      return undefined;
    }
  }

  private identityOf(claims: JWTPayload): Identity {
    const { issuer, callerClaim, tenantClaim, scopesClaim } = this.options;
    const { [callerClaim]: subject, [tenantClaim]: tenant = '', [scopesClaim]: granted } = claims;
    if (!isName(subject) || subject === '') throw new Error(`Its claim "${callerClaim}" does not name a caller`);
    if (!isName(tenant)) throw new Error(`Its claim "${tenantClaim}" does not name a tenant`);
    const listed: unknown[] = typeof granted === 'string' ? granted.split(' ') : [granted].flat();
    const scopes = listed.filter((scope): scope is string => isName(scope) && scope !== '');
    return { issuer, subject, tenant, scopes, expiresAt: new Date((claims.exp ?? 0) * 1000) };
  }
}

function claimedIssuer(token: string): string | undefined {
  try {
    return decodeJwt(token).iss;
  } catch {
    return undefined;
  }
}
