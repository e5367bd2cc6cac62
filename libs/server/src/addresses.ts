import { hostname } from 'node:os';
import type { PublicAddresses } from '@a2a/runtime';
import { hostAndPort } from '@a2a/transport';
import type { Settings } from './settings/schema.js';

export type Ports = Pick<Settings, 'httpPort' | 'grpcPort' | 'adminPort'>;

export interface NodeAddresses extends PublicAddresses {
  readonly adminUrl: string;
}

/** Where a program on the same machine reaches the node. */
export function localAddresses(settings: Settings, ports: Ports): NodeAddresses {
  return addressesAt(settings, ports, '127.0.0.1');
}

export function advertisedAddresses(settings: Settings, ports: Ports): PublicAddresses {
  const { url, grpcAddress } = addressesAt(settings, ports, hostname());
  return { url: settings.publicUrl ?? url, grpcAddress: settings.publicGrpcAddress ?? grpcAddress };
}

function addressesAt({ host, tlsCertFile }: Settings, ports: Ports, forWildcard: string): NodeAddresses {
  const at = (port: number): string => hostAndPort(host === '0.0.0.0' || host === '::' ? forWildcard : host, port);
  const scheme = tlsCertFile ? 'https' : 'http';
  return {
    url: `${scheme}://${at(ports.httpPort)}`,
    grpcAddress: at(ports.grpcPort),
    adminUrl: `${scheme}://${at(ports.adminPort)}`,
  };
}
