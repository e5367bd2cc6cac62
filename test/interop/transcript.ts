import { Child } from '@a2a/local';
import { onTestFinished } from 'vitest';
import { KEYS } from '../support/keys.js';

/** Runs a client to its end. Gives the values that it printed for each step, in the shapes of A2A 1.0. */
export async function transcriptOf({ run: [command, ...args], protocol }, cwd, transport, nodes) {
  const child = new Child(command, [...args, transport, ...nodes.map(({ url }) => url)], {
    cwd,
    env: { ...process.env, API_KEY: KEYS.alice },
  });
  onTestFinished(async ({ task }) => {
    await child.stop('SIGKILL');
    if (task.result.state === 'fail') console.error(child.lines.join('\n'));
  });
  await child.succeeded();
  const steps = {};
  for (const line of child.lines.filter((line) => line.startsWith('{"step"'))) {
    const { step, value } = JSON.parse(line);
    (steps[step] ??= []).push(protocol === '0.3' ? from03(step, value) : value);
  }
  return steps;
}

const PAYLOADS = { task: 'task', 'status-update': 'statusUpdate', 'artifact-update': 'artifactUpdate' };

/** Only as much as the test reads. It shares no code with the server's translation. */
function from03(step, value) {
  if (step === 'card') return { ...value, supportedInterfaces: interfacesOf03(value) };
  const renamed = JSON.parse(JSON.stringify(value), (key, field) => {
    if (key === 'state') return `TASK_STATE_${field.toUpperCase().replace('-', '_')}`;
    return key === 'role' ? `ROLE_${field.toUpperCase()}` : field;
  });
  return step === 'sent' || step === 'watched' ? { [PAYLOADS[value.kind]]: renamed } : renamed;
}

function interfacesOf03({ url, preferredTransport = 'JSONRPC', additionalInterfaces = [], protocolVersion }) {
  return [{ url, transport: preferredTransport }, ...additionalInterfaces].map(({ url, transport }) => ({
    url,
    protocolBinding: transport,
    protocolVersion: protocolVersion?.split('.', 2).join('.'),
  }));
}
