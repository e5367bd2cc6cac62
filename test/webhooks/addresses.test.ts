import { describe, expect, test } from 'vitest';
import { AddressPolicy, WebhookClient } from '@a2a/push';
import { startReceiver } from '../support/receiver.js';
import { testScope } from '../support/scope.js';

// Nothing here looks a name up or connects anywhere but to the test's own receiver.
const NAMES = {
  'public.test': ['93.184.216.34'],
  'private.test': ['10.1.2.3'],
  'mixed.test': ['93.184.216.34', '10.1.2.3'],
};
const resolver = async (host) => NAMES[host].map((address) => ({ address, family: 4 }));
const isAccepted = async (url, allow = []) =>
  (await new AddressPolicy(allow, resolver).refuse(new URL(url))) === undefined;

describe('by default', () => {
  test.each(['93.184.216.34', '[2606:2800:220:1::1]', '[::ffff:93.184.216.34]', 'public.test', 'unresolved.test'])(
    'HTTPS to %s is accepted, and plain HTTP is not',
    async (host) => {
      expect([await isAccepted(`https://${host}/`), await isAccepted(`http://${host}/`)]).toEqual([true, false]);
    },
  );

  test.each([
    ...[
      '127.0.0.1',
      '0.0.0.0',
      '10.0.0.1',
      '172.16.0.1',
      '192.168.1.1',
      '169.254.169.254',
      '100.64.0.1',
      '168.63.129.16',
    ],
    ...['192.0.2.1', '198.18.0.1', '224.0.0.1', '240.0.0.1', '255.255.255.255'],
    ...['2130706433', '0x7f.1', '0177.0.0.1', '127.1', '127.0.0.1.'],
    ...['[::1]', '[::]', '[fe80::1]', '[fd00:ec2::254]', '[fec0::1]', '[ff02::1]', '[2001:db8::1]'],
    ...['[::ffff:10.0.0.1]', '[::7f00:1]', '[64:ff9b::a00:1]', '[2002:a00:1::]', '[2001::1]'],
    ...['private.test', 'mixed.test'],
  ])('%s is refused', async (host) => {
    expect(await isAccepted(`https://${host}/`)).toBe(false);
  });
});

test.each([
  ['http://private.test/', 'Private.Test', true],
  ['http://private.test/', '10.0.0.0/8', true],
  ['http://10.1.2.3:8080/', '10.1.2.3', true],
  ['http://[fd00::1]/', 'fd00::/8', true],
  ['https://mixed.test/', '10.0.0.0/8', true],
  ['http://mixed.test/', '10.0.0.0/8', false],
  ['https://10.1.2.4/', '10.1.2.3', false],
  ['https://10.1.2.3/', 'private.test', false],
  ['http://unresolved.test/', '10.0.0.0/8', false],
])('%s with A2A_PUSH_ALLOW=%s: accepted is %s', async (url, entry, expected) => {
  expect(await isAccepted(url, [entry])).toBe(expected);
});

describe('at the connection', () => {
  const toLoopback = async () => [{ address: '127.0.0.1', family: 4 }];
  async function post(allow, url) {
    const client = new WebhookClient(new AddressPolicy(allow, toLoopback), 10_000);
    return client.post({ url }, { eventId: 'e', body: '{}' }).finally(() => client.close());
  }

  test.each(['https://changed.test', 'http://changed.test', 'https://127.0.0.1'])(
    '%s is not connected to when it leads to a private address',
    async (origin) => {
      const receiver = await startReceiver(testScope());
      expect((await post([], `${origin}:${receiver.port}/`)).error).toContain('A2A_PUSH_ALLOW');
      expect(receiver.connections).toBe(0);
    },
  );

  test('the address that was checked is the one connected to, and a redirect is not followed', async () => {
    const target = await startReceiver(testScope());
    const receiver = await startReceiver(testScope(), () => [307, { location: target.url }]);
    expect(await post(['127.0.0.1'], `http://named.test:${receiver.port}/`)).toMatchObject({
      error: 'The receiver answered 307',
    });
    expect([receiver.requests[0].headers.host, target.connections]).toEqual([`named.test:${receiver.port}`, 0]);
  });
});
