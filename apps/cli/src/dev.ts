import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Child, isPortFree, LocalPostgres, type NodeProcess, whenListening } from '@a2a/local';
import { givenValue } from '@a2a/server';
import { fetchAgents, type ListedAgent } from './client/find-agent.js';
import { type DevState, saveDevState } from './dev-state.js';
import { EXIT, ExitError, type OutputOptions, print, printable } from './output.js';

const CLI = fileURLToPath(new URL('main.js', import.meta.url));
const USUAL_NAMES = ['agent.mjs', 'agent.ts', 'agent.js', 'agent.mts'];
const PORTS_PER_NODE = 10;

interface DevOptions extends OutputOptions {
  readonly nodes: number;
  readonly port: number;
}

/** Runs until interrupted, or until no node is left. A node that dies stays dead, so that a takeover can be watched. */
export async function dev(agentPath: string | undefined, options: DevOptions): Promise<void> {
  const agent = agentPath ?? USUAL_NAMES.find((name) => existsSync(name));
  if (!agent)
    throw new ExitError(EXIT.usage, 'There is no agent here: name its file, or write one with "a2a-cluster init"');
  const ports = Array.from({ length: options.nodes }, (_, index) => options.port + index * PORTS_PER_NODE);
  for (const port of ports.flatMap((first) => [first, first + 1, first + 2])) {
    if (!(await isPortFree(port)))
      throw new Error(`Port ${port} is in use: stop what uses it, or choose another with --port`);
  }
  const interrupted = new Promise<'interrupted'>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve('interrupted'));
  });
  const saved = saveDevState(ports.map((port) => `http://127.0.0.1:${port}`));
  const state = { ...saved, operatorKey: givenValue('operatorKey', process.env) ?? saved.operatorKey };
  const keys = keysOf(state);
  const postgres = await LocalPostgres.start({ keepIn: state.postgresFolder });
  const children = ports.map((port, index) =>
    startNode(agent, String.fromCharCode(65 + index), port, { ...keys, A2A_DATABASE_URL: postgres.url() }),
  );
  try {
    const nodes = await Promise.all(children.map(whenListening));
    // The module's own provider may refuse the generated caller, which is no reason to stop.
    const agents = await fetchAgents(nodes[0]?.url ?? '', state.key).catch(() => []);
    announce(nodes, agents, state, options);
    for (const child of children) child.onLine((line) => console.log(printable(line)));
    const ending = await Promise.race([interrupted, Promise.all(children.map(({ exited }) => exited))]);
    if (ending !== 'interrupted') throw new Error('Every node has stopped');
  } finally {
    await Promise.all(children.map((child) => child.stop('SIGTERM')));
    await postgres.stop();
  }
}

/** The generated caller stays beside the user's own, because the printed lines and the client commands use it. */
function keysOf({ key, operatorKey, encryptionKey }: DevState): Record<string, string> {
  const callers = givenValue('apiKeys', process.env) ?? '';
  return {
    A2A_API_KEYS: callers.includes(key) ? callers : `${callers},dev:${key}`,
    A2A_ENCRYPTION_KEYS: givenValue('encryptionKeys', process.env) ?? encryptionKey,
    A2A_OPERATOR_KEY: operatorKey,
  };
}

function startNode(agent: string, name: string, port: number, secrets: Record<string, string>): Child {
  const env = {
    A2A_PUSH_ALLOW: 'localhost,127.0.0.1',
    A2A_DRAIN_MS: '2000',
    ...process.env,
    ...secrets,
    // A node refuses a secret that is given twice.
    ...Object.fromEntries(Object.keys(secrets).map((variable) => [`${variable}_FILE`, ''])),
    A2A_NODE_ID: name,
    A2A_HTTP_PORT: String(port),
    A2A_GRPC_PORT: String(port + 1),
    A2A_ADMIN_PORT: String(port + 2),
    // The line that says where the node listens is logged at this level.
    A2A_LOG_LEVEL: process.env.A2A_LOG_LEVEL === 'debug' ? 'debug' : 'info',
  };
  // In a group of its own, so that Ctrl-C reaches it once, from here, and before its database stops.
  return new Child(process.execPath, [CLI, 'serve', agent], { env, detached: true });
}

function announce(
  processes: readonly NodeProcess[],
  agents: readonly ListedAgent[],
  state: DevState,
  options: OutputOptions,
): void {
  const { key, operatorKey, postgresFolder } = state;
  const nodes = processes.map(({ child, ...addresses }) => ({
    ...addresses,
    // A browser sends no fragment to the server, and the page takes it out of the address at once.
    consoleUrl: `${addresses.adminUrl}/console/#key=${encodeURIComponent(operatorKey)}`,
    pid: child.pid,
  }));
  const message = `{"message":{"messageId":"'$RANDOM'","role":"ROLE_USER","parts":[{"text":"hello cluster"}]}}`;
  // The default agent is listed first, if there is one.
  const first = agents[0]?.name;
  const names = agents.map(({ name }) => name).filter(Boolean);
  const lines = [
    ...nodes.flatMap(({ url, grpcAddress, consoleUrl, pid }, index) => [
      `Node ${String.fromCharCode(65 + index)}: ${url}, gRPC on ${grpcAddress}, process ${pid}`,
      `  Console: ${consoleUrl}`,
    ]),
    ...(names.length > 0 ? [`Agents: ${names.join(', ')}`] : []),
    `A caller's key, for the console's "Try it": ${key}`,
    `Its data is kept in ${postgresFolder}. Ctrl-C stops it. From another terminal in this folder:`,
    '',
    `  npx a2a-cluster send${first ? ` --agent ${first}` : ''} hello cluster`,
    '',
    `  curl -N ${nodes[0]?.url ?? ''}${first ? `/${first}` : ''}/message:stream -H 'Authorization: Bearer ${key}' -H 'A2A-Version: 1.0' -H 'Content-Type: application/json' -d '${message}'`,
    '',
  ];
  print(options, { nodes, key }, lines.join('\n'));
}
