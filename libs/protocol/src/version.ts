import { A2aError } from './errors.js';

export const PROTOCOL_VERSION = '1.0';

export function checkVersion(requested: string | undefined): void {
  const version = requested?.trim() ?? '';
  if (/^1\.0(?:$|\.\d+$)/.test(version)) return;
  const problem = version === '' ? 'A request with no A2A-Version means version 0.3, which' : `A2A version ${version}`;
  throw new A2aError('VERSION_NOT_SUPPORTED', `${problem} is not served here: send the header "A2A-Version: 1.0"`, {
    metadata: { supportedVersions: PROTOCOL_VERSION },
  });
}
