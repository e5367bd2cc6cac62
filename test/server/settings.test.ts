import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readSettings, SETTING_NAMES, variableOf } from '../../libs/server/src/settings.js';

const KEY = 'k'.repeat(16);
const read = (environment, options = {}) =>
  readSettings(options, { A2A_DATABASE_URL: 'postgres://db', ...environment });

test('the defaults are the documented ones', () => {
  expect(read({})).toMatchObject({
    host: '127.0.0.1',
    httpPort: 8080,
    grpcPort: 8081,
    adminPort: 8082,
    leaseMs: 10_000,
    drainMs: 600_000,
    kafkaTopic: 'a2a.events',
    deduplicate: true,
  });
});

test('an option wins over its variable, and an empty variable is unset', () => {
  expect(read({ A2A_HTTP_PORT: '1', A2A_GRPC_PORT: '', A2A_DEDUPLICATE: 'False' }, { httpPort: 0 })).toMatchObject({
    httpPort: 0,
    grpcPort: 8081,
    deduplicate: false,
  });
});

test('lists may have spaces, line breaks and a trailing comma', () => {
  const settings = read({
    A2A_API_KEYS: ` alice: ${KEY} ,\r\nacme/bob:a/b:${KEY}=,\n`,
    A2A_KAFKA_BROKERS: 'a:1, [::1]:2\r',
  });
  expect(settings.apiKeys).toEqual([
    { caller: 'alice', key: KEY },
    { tenant: 'acme', caller: 'bob', key: `a/b:${KEY}=` },
  ]);
  expect(settings.kafkaBrokers).toEqual(['a:1', '[::1]:2']);
});

test.each([
  ['A2A_DATABASE_URL', ''],
  ['A2A_DATABASE_URL', 'mysql://user:SECRET@host'],
  ['A2A_HTTP_PORT', '70000'],
  ['A2A_LEASE_MS', '10s'],
  ['A2A_KAFKA_BROKERS', 'kafka://host:9092'],
  ['A2A_API_KEYS', 'SECRET-with-no-caller-before-it'],
  ['A2A_API_KEYS', 'alice:SECRET'],
  ['A2A_API_KEYS', `alice:SECRET${KEY},bob:SECRET${KEY}`],
  ['A2A_ENCRYPTION_KEYS', 'SECRET'],
  ['A2A_PUBLIC_URL', 'example.com'],
  ['A2A_DEDUPLICATE', 'maybe'],
])('%s=%s is refused in one line that names it and not its value', (name, value) => {
  let message;
  try {
    read({ [name]: value });
  } catch (error) {
    ({ message } = error);
  }
  expect(message.split('\n')).toEqual([expect.stringContaining(name)]);
  expect(message).not.toContain('SECRET');
});

test('every setting is documented', () => {
  const page = readFileSync('docs/configuration.md', 'utf8');
  expect(SETTING_NAMES.map(variableOf).filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
