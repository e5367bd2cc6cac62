import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { INestApplicationContext } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { messageOf } from '@a2a/protocol';
import {
  A2aModule,
  A2aNode,
  type A2aOptions,
  hasAuthenticator,
  type Logger,
  NO_AUTHENTICATOR,
  OwnerAuthorization,
  readSettings,
} from '@a2a/server';

type AgentModule = Pick<A2aOptions, 'tenants' | 'authorization' | 'authenticators' | 'entities'> & {
  default?: A2aOptions['agent'] | Required<Pick<A2aOptions, 'tenants'>>;
};

export async function serve(agentPath: string): Promise<void> {
  const exported = await load(agentPath);
  const { authorization = OwnerAuthorization, authenticators, entities } = exported;
  const agents = agentsOf(exported, agentPath);
  if (!authenticators?.length && !hasAuthenticator(readSettings({}, process.env))) throw new Error(NO_AUTHENTICATOR);
  const module = A2aModule.forRoot({ ...agents, authorization, authenticators, entities });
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

function agentsOf({ default: main, tenants }: AgentModule, path: string): Pick<A2aOptions, 'agent' | 'tenants'> {
  if (!main && !tenants) throw new Error(`${path} has no default export: it should be the agent`);
  if (typeof main !== 'object' || !('tenants' in main)) return { agent: main, tenants };
  if (tenants) throw new Error(`${path} exports "tenants" twice: by name, and in its default export`);
  if ('execute' in main) throw new Error(`${path} has "tenants" inside its agent: export them by name, beside it`);
  return { tenants: main.tenants };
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
