import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { type WebhookPolicy, withDeadline } from '@a2a/runtime';

type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type Resolver = (host: string) => Promise<LookupAddress[]>;

const REGISTRATION_LOOKUP_MS = 2000;
const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
/** Azure's platform service, which has an address from the public range. */
const AZURE_HOST = '168.63.129.16';
const REFUSAL = 'must be HTTPS to a public address, unless the operator lists it in A2A_PUSH_ALLOW';

export function isPublicAddress(text: string): boolean {
  const address = ipaddr.process(text);
  if (address.range() !== 'unicast') return false;
  return address.kind() === 'ipv4' ? address.toString() !== AZURE_HOST : isWithin(address, GLOBAL_IPV6);
}

/** Whether `entry` can stand in A2A_PUSH_ALLOW: a host name, an address or a CIDR range. */
export function isAllowEntry(entry: string): boolean {
  return rangeOf(entry) !== undefined || /^(?![\d.]+$)[\w.-]+$/.test(entry);
}

export class RefusedAddress extends Error {
  constructor() {
    super(`The URL ${REFUSAL}`);
  }
}

/** Webhooks go over HTTPS to public addresses, or to what the operator allows. */
export class AddressPolicy implements WebhookPolicy {
  private readonly names: readonly string[];
  private readonly ranges: readonly [Address, number][];

  constructor(
    allow: readonly string[],
    private readonly resolver: Resolver = (host) => lookup(host, { all: true }),
  ) {
    this.names = allow.filter((entry) => !rangeOf(entry)).map((name) => name.toLowerCase());
    this.ranges = allow.flatMap((entry) => {
      const range = rangeOf(entry);
      return range ? [range] : [];
    });
  }

  permits(url: URL, address: string): boolean {
    if (this.names.includes(url.hostname)) return true;
    if (this.ranges.some((range) => isWithin(ipaddr.process(address), range))) return true;
    return url.protocol === 'https:' && isPublicAddress(address);
  }

  /** The addresses to connect to. A name that has any forbidden address is refused whole. */
  async resolve(url: URL): Promise<LookupAddress[]> {
    const host = url.hostname.replace(/^\[|\]$/g, '');
    const addresses = isIP(host) ? [{ address: host, family: isIP(host) }] : await this.resolver(host);
    if (!addresses.every(({ address }) => this.permits(url, address))) throw new RefusedAddress();
    return addresses;
  }

  async refuse(url: URL): Promise<string | undefined> {
    if (this.names.includes(url.hostname)) return undefined;
    if (url.protocol !== 'https:' && this.ranges.length === 0) return REFUSAL;
    try {
      await withDeadline(
        this.resolve(url),
        REGISTRATION_LOOKUP_MS,
        () => new Error('The name did not resolve in time'),
      );
      return undefined;
    } catch (error) {
      // A name that does not resolve yet may later, and every connection is checked again.
      return error instanceof RefusedAddress || url.protocol !== 'https:' ? REFUSAL : undefined;
    }
  }
}

function rangeOf(entry: string): [Address, number] | undefined {
  const [address = '', bits] = entry.split('/');
  if (!isIP(address)) return undefined;
  const cidr = bits === undefined ? `${address}/${isIP(address) === 4 ? 32 : 128}` : entry;
  return ipaddr.isValidCIDR(cidr) ? ipaddr.parseCIDR(cidr) : undefined;
}

function isWithin(address: Address, range: [Address, number]): boolean {
  return address.kind() === range[0].kind() && address.match(range);
}
