import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { INestApplicationContext } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { messageOf } from '@a2a/protocol';
import { A2aModule, A2aNode, type A2aOptions, type Logger, OwnerAuthorization } from '@a2a/server';

type AgentModule = Pick<A2aOptions, 'authorization' | 'authenticators' | 'entities'> & {
  default?: A2aOptions['agent'];
};

export async function serve(agentPath: string): Promise<void> {
  const { default: agent, authorization = OwnerAuthorization, authenticators, entities } = await load(agentPath);
  if (!agent) throw new Error(`${agentPath} has no default export: it should be the agent`);
  if (!authenticators?.length && !/[^\s,]/.test(process.env.A2A_API_KEYS ?? '')) {
    throw new Error(
      'No caller could authenticate: set A2A_API_KEYS to caller:KEY, or export "authenticators" beside the agent',
    );
  }
  const module = A2aModule.forRoot({ agent, authorization, authenticators, entities });
  const app = await NestFactory.createApplicationContext(module, { logger: false, abortOnError: false });
  const { log } = app.get(A2aNode);
  // One agent's forgotten promise must not cost every other turn its node.
  process.on('unhandledRejection', (error) => {
    log.error({ err: error }, 'A promise was rejected and nothing handled it');
  });
  stopOnSignals(app, log);
}

async function load(path: string): Promise<AgentModule> {
  try {
    return (await import(pathToFileURL(resolve(path)).href)) as AgentModule;
  } catch (error) {
    throw new Error(`Cannot load ${path}: ${messageOf(error)}`, { cause: error });
  }
}

function stopOnSignals(app: INestApplicationContext, log: Logger): void {
  let isStopping = false;
  const stop = (signal: string): void => {
    if (isStopping) process.exit(1);
    isStopping = true;
    log.info({ signal }, 'Draining; a second signal stops the node at once');
    // An agent may have left timers or sockets open.
    app.close().then(
      () => process.exit(0),
      (error: unknown) => {
        log.error({ err: error }, 'The node did not stop cleanly');
        process.exit(1);
      },
    );
  };
  process.on('SIGTERM', stop).on('SIGINT', stop);
}
