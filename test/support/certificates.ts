import 'reflect-metadata';
import { KeyObject, webcrypto } from 'node:crypto';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as grpc from '@grpc/grpc-js';
import * as x509 from '@peculiar/x509';
import { Agent } from 'undici';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
export const LOOPBACK_NAMES = [
  { type: 'dns', value: 'localhost' },
  { type: 'ip', value: '127.0.0.1' },
];

const newKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);

/** A certificate authority for one test, with its files in a temporary folder. */
export async function createAuthority(scope, name = 'CN=Test CA') {
  const folder = mkdtempSync(join(tmpdir(), 'a2a-certificates-'));
  chmodSync(folder, 0o755);
  scope.defer(() => rmSync(folder, { recursive: true }));
  let files = 0;
  const save = (content) => {
    const path = join(folder, `${files++}.pem`);
    writeFileSync(path, content, { mode: 0o600 });
    return path;
  };
  const keys = await newKeys();
  const validity = {
    notBefore: new Date(Date.now() - 3_600_000),
    notAfter: new Date(Date.now() + 3_600_000),
    signingAlgorithm: ALGORITHM,
  };
  const extensions = [new x509.BasicConstraintsExtension(true, undefined, true)];
  const ca = (await x509.X509CertificateGenerator.createSelfSigned({ name, keys, extensions, ...validity })).toString(
    'pem',
  );

  async function issue(subject, names = [], overrides = {}) {
    const { publicKey, privateKey } = await newKeys();
    const extensions = names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : [];
    const request = {
      subject,
      issuer: name,
      publicKey,
      signingKey: keys.privateKey,
      extensions,
      ...validity,
      ...overrides,
    };
    const cert = (await x509.X509CertificateGenerator.create(request)).toString('pem');
    const key = KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' });
    return { cert, key, certFile: save(cert), keyFile: save(key) };
  }

  /** `node` as a client sees it that trusts this authority and perhaps has a certificate. */
  function connect(node, { cert, key } = {}) {
    const dispatcher = new Agent({ connect: { ca, cert, key } });
    scope.defer(() => dispatcher.destroy());
    const credentials = grpc.credentials.createSsl(...[ca, key, cert].map((pem) => pem && Buffer.from(pem)));
    return { ...node, dispatcher, credentials };
  }

  return { ca, caFile: save(ca), save, issue, connect };
}
