import { A2aError } from './errors.js';

export const PROTOCOL_VERSION = '1.0';
export const LEGACY_VERSION = '0.3';

export type Version = typeof PROTOCOL_VERSION | typeof LEGACY_VERSION;

/** An empty `A2A-Version` means 0.3, and a patch number is ignored. */
export function requestedVersion(header: string | undefined): Version {
  const version = /^(1\.0|0\.3)(?:$|\.\d+$)/.exec(header?.trim() || LEGACY_VERSION)?.[1];
  if (version) return version as Version;
  throw notSupported(`A2A version ${header ?? ''} is not served here, only ${PROTOCOL_VERSION} and ${LEGACY_VERSION}`);
}

/** For a method, route or service that exists in one version only. */
export function requireVersion(header: string | undefined, needed: Version, what: string): void {
  const requested = requestedVersion(header);
  if (requested === needed) return;
  const cause = header?.trim()
    ? `the request asks for ${requested}`
    : `a request with no A2A-Version means ${LEGACY_VERSION}`;
  throw notSupported(`${what} is A2A ${needed}, and ${cause}: send the header "A2A-Version: ${needed}"`);
}

function notSupported(message: string): A2aError {
  return new A2aError('VERSION_NOT_SUPPORTED', message, {
    metadata: { supportedVersions: `${PROTOCOL_VERSION},${LEGACY_VERSION}` },
  });
}
