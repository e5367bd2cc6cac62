import type { TlsOptions } from 'node:tls';
import { ServerCredentials } from '@grpc/grpc-js';
import type { ServerTls } from './settings.js';

/** A caller with a token needs no certificate, so one that is missing or unverified only counts as none. */
export function tlsOptions({ cert, key, clientCa }: ServerTls): TlsOptions {
  return { cert, key, ca: clientCa, requestCert: clientCa !== undefined, rejectUnauthorized: false };
}

export function grpcCredentials(tls: ServerTls | undefined): ServerCredentials {
  return tls ? new OptionalClientCertificate(tlsOptions(tls)) : ServerCredentials.createInsecure();
}

/** `createSsl` can only require a client certificate or never ask for one. */
class OptionalClientCertificate extends ServerCredentials {
  constructor(options: TlsOptions) {
    super({ requestCert: options.requestCert, rejectUnauthorized: false }, options);
  }

  _equals(other: ServerCredentials): boolean {
    return other === this;
  }
}
