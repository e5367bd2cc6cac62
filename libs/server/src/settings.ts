import { hostname } from 'node:os';
import { z } from 'zod';
import type { ApiKey } from '@a2a/auth';

const MIN_KEY_LENGTH = 16;
/** The longest delay that Node's timers take. */
const MAX_MS = 2 ** 31 - 1;

function integer(min: number, max: number): z.ZodType<number, number | string> {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.coerce.number<number | string>({ error }).int({ error }).min(min, { error }).max(max, { error });
}

/** An array, or one string with commas or line breaks between the items. */
function list<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[], string | readonly z.input<Item>[]> {
  const split = (value: unknown): unknown =>
    typeof value === 'string'
      ? value
          .split(/[,\n]/)
          .map((text) => text.trim())
          .filter(Boolean)
      : value;
  return z.preprocess(split, z.array(item)) as z.ZodType<z.output<Item>[], string | readonly z.input<Item>[]>;
}

function text(shape: RegExp, error: string): z.ZodString {
  return z.string({ error }).regex(shape, { error });
}

const flag = z.union([z.boolean(), z.stringbool()], { error: 'must be true or false' });
const port = integer(0, 65_535);
const address = text(/^(?:[\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i, 'must be host:port, with no scheme');

const apiKey = z.preprocess(
  (entry: string | ApiKey) =>
    typeof entry === 'string' ? /^(?:(?<tenant>[^/:]+)\/|)(?<caller>[^/:]+):(?<key>.*)$/.exec(entry)?.groups : entry,
  z.object(
    {
      tenant: z.string().trim().optional(),
      caller: z.string().trim().min(1, 'needs a caller'),
      key: z
        .string()
        .trim()
        .regex(/^[\x21-\x7e]*$/, 'has a key that is not printable ASCII without spaces')
        .min(
          MIN_KEY_LENGTH,
          `has a key shorter than ${MIN_KEY_LENGTH} characters: make one with "openssl rand -hex 24"`,
        ),
    },
    { error: 'must be caller:KEY or tenant/caller:KEY' },
  ),
);

const encryptionKey = text(
  /^[\w+/-]{43}=?$/,
  'must be 32 bytes in base64: make one with "openssl rand -base64 32"',
).transform((key) => Buffer.from(key, 'base64'));

/** Each setting is an option of A2aModule and, in capitals after A2A_, an environment variable. */
const schema = z.object({
  databaseUrl: text(
    /^postgres(?:ql|):\/\//,
    'must be set to a URL such as postgres://user:password@host:5432/database',
  ),
  databasePoolSize: integer(1, 1000).default(10),
  kafkaBrokers: list(address).default([]),
  kafkaTopic: text(/^[\w.-]{1,249}$/, 'must be a topic name: letters, digits, ".", "_" and "-"').default('a2a.events'),
  pollMs: integer(1, MAX_MS).optional(),
  leaseMs: integer(1000, 3_600_000).default(10_000),
  drainMs: integer(0, MAX_MS).default(600_000),
  turnTimeoutMs: integer(1, MAX_MS).optional(),
  maxAttempts: integer(1, 1000).default(3),
  maxTurns: integer(0, 1_000_000).default(1000),
  maxQueuedTurns: integer(0, 1_000_000).default(10_000),
  deduplicate: flag.default(true),
  nodeId: text(/^[\w.-]{1,128}$/, 'must be at most 128 letters, digits, ".", "_" and "-"').default(hostname),
  host: z.string().default('127.0.0.1'),
  httpPort: port.default(8080),
  grpcPort: port.default(8081),
  adminPort: port.default(8082),
  publicUrl: z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }).optional(),
  publicGrpcAddress: address.optional(),
  apiKeys: list(apiKey)
    .refine((keys) => new Set(keys.map(({ key }) => key)).size === keys.length, 'gives the same key twice')
    .default([]),
  encryptionKeys: list(encryptionKey).default([]),
  authorizationTimeoutMs: integer(1, MAX_MS).default(5000),
  logLevel: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['debug', 'info', 'warn', 'error', 'silent'], 'must be debug, info, warn, error or silent'))
    .default('info'),
});

export type Settings = z.output<typeof schema>;
export type SettingOptions = Partial<z.input<typeof schema>>;

export const SETTING_NAMES = Object.keys(schema.shape) as (keyof Settings)[];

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
  if (result.success) return result.data;
  const lines = result.error.issues.map(({ path: [name, index], message }) => {
    const entry = typeof index === 'number' ? `, entry ${index + 1},` : '';
    return `${variableOf(String(name))} (option ${String(name)})${entry} ${message}`;
  });
  throw new Error([...new Set(lines)].join('\n'));
}
