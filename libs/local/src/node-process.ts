import { Child } from './child.js';

export interface NodeProcess {
  readonly url: string;
  readonly grpcAddress: string;
  readonly adminUrl: string;
  readonly child: Child;
}

/** Runs `a2a-cluster serve` on free ports, with no A2A_ setting but those given. */
export function spawnServe(cli: string, agent: string, settings: Record<string, string>): Child {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('A2A_'));
  const env = {
    ...Object.fromEntries(inherited),
    A2A_HTTP_PORT: '0',
    A2A_GRPC_PORT: '0',
    A2A_ADMIN_PORT: '0',
    ...settings,
  };
  return new Child(process.execPath, [cli, 'serve', agent], { env });
}

export async function whenListening(child: Child): Promise<NodeProcess> {
  const { url, grpcAddress, adminUrl } = JSON.parse(await child.lineWith('"msg":"Listening"')) as NodeProcess;
  return { url, grpcAddress, adminUrl, child };
}
