import { createSecureContext } from 'node:tls';
import type { z } from 'zod';
import { isSafeKeySource } from '@a2a/auth';
import { messageOf } from '@a2a/protocol';
import { isLoopback } from '../secure-connections.js';
import { schema, type Settings } from './schema.js';

export type { Settings };
export type SettingOptions = Partial<z.input<typeof schema>>;

export const SETTING_NAMES = Object.keys(schema.shape) as (keyof Settings)[];

/** Each setting, when set, needs the others in its row. */
const NEEDS: readonly (readonly [keyof Settings, ...(keyof Settings)[]])[] = [
  ['tlsCertFile', 'tlsKeyFile'],
  ['tlsKeyFile', 'tlsCertFile'],
  ['tlsClientCaFile', 'tlsCertFile'],
  ['tlsClientTenantField', 'tlsClientCaFile'],
  ['kafkaCertFile', 'kafkaKeyFile'],
  ['kafkaKeyFile', 'kafkaCertFile'],
  ['kafkaSaslMechanism', 'kafkaSaslUsername', 'kafkaSaslPassword'],
  ['kafkaSaslUsername', 'kafkaSaslMechanism'],
  ['jwtIssuers', 'jwtAudiences'],
  ['jwtJwksUrls', 'jwtIssuers'],
];

export function variableOf(setting: string): string {
  return `A2A_${setting.replace(/[A-Z]/g, '_$&').toUpperCase()}`;
}

/** An option wins over its variable, and an empty variable is unset. The error never quotes a value, which may be a secret. */
export function readSettings(options: SettingOptions, environment: NodeJS.ProcessEnv): Settings {
  const given = SETTING_NAMES.map((name) => [
    name,
    options[name] ?? (environment[variableOf(name)]?.trim() || undefined),
  ]);
  const result = schema.safeParse(Object.fromEntries(given));
  const problems = result.success
    ? [...conflicts(result.data)]
    : result.error.issues.map(({ path: [name, index], message }) => {
        const entry = typeof index === 'number' ? `, entry ${index + 1},` : '';
        return `${variableOf(String(name))} (option ${String(name)})${entry} ${message}`;
      });
  if (result.success && problems.length === 0) return result.data;
  throw new Error([...new Set(problems)].join('\n'));
}

function* conflicts(settings: Settings): Generator<string> {
  const isSet = (name: keyof Settings): boolean => [settings[name] ?? []].flat().length > 0;
  for (const [name, ...needed] of NEEDS) {
    const missing = needed.filter((other) => !isSet(other));
    if (isSet(name) && missing.length > 0) yield `${variableOf(name)} needs ${missing.map(variableOf).join(' and ')}`;
  }
  const { host, tlsCertFile: cert, tlsKeyFile: key, tlsEndsAtProxy, jwtIssuers, jwtJwksUrls } = settings;
  if (!isLoopback(host) && !cert && !tlsEndsAtProxy) {
    yield 'A2A_HOST is beyond loopback, where a node serves no plaintext: set A2A_TLS_CERT_FILE and A2A_TLS_KEY_FILE, or A2A_TLS_ENDS_AT_PROXY=true';
  }
  if (jwtJwksUrls.length > 0 && jwtJwksUrls.length !== jwtIssuers.length)
    yield 'A2A_JWT_JWKS_URLS needs one URL for each of A2A_JWT_ISSUERS';
  if (jwtJwksUrls.length === 0 && !jwtIssuers.every(isSafeKeySource)) {
    yield 'A2A_JWT_ISSUERS must be HTTPS URLs, unless A2A_JWT_JWKS_URLS says where their keys are';
  }
  try {
    if (cert && key) createSecureContext({ cert, key });
  } catch (error) {
    yield `A2A_TLS_CERT_FILE and A2A_TLS_KEY_FILE are not a certificate and its key: ${messageOf(error)}`;
  }
}
