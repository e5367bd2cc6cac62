import { ApiKeyAuthenticator, CertificateAuthenticator, JwtAuthenticator } from '@a2a/auth';
import type { Authenticator, Logger } from '@a2a/runtime';
import type { Settings } from './settings/schema.js';

export const NO_AUTHENTICATOR =
  'No caller can authenticate: set A2A_API_KEYS, A2A_JWT_ISSUERS or A2A_TLS_CLIENT_CA_FILE, or give "authenticators"';

export function hasAuthenticator({ apiKeys, jwtIssuers, tlsClientCaFile }: Settings): boolean {
  return apiKeys.length > 0 || jwtIssuers.length > 0 || tlsClientCaFile !== undefined;
}

/** A certificate comes last, since it may be that of a proxy which passes on other credentials. */
export function authenticatorsOf(settings: Settings, own: readonly Authenticator[], log: Logger): Authenticator[] {
  const { apiKeys, jwtIssuers, tlsClientCaFile } = settings;
  const ofIssuer = (issuer: string, index: number): Authenticator => {
    const options = {
      issuer,
      jwksUrl: settings.jwtJwksUrls[index],
      audiences: settings.jwtAudiences,
      algorithms: settings.jwtAlgorithms,
      callerClaim: settings.jwtCallerClaim,
      tenantClaim: settings.jwtTenantClaim,
      scopesClaim: settings.jwtScopesClaim,
    };
    return new JwtAuthenticator(index === 0 ? 'jwt' : `jwt${index + 1}`, options, log);
  };
  return [
    ...(apiKeys.length > 0 ? [new ApiKeyAuthenticator(apiKeys)] : []),
    ...jwtIssuers.map(ofIssuer),
    ...own,
    ...(tlsClientCaFile ? [new CertificateAuthenticator(settings.tlsClientTenantField)] : []),
  ];
}
