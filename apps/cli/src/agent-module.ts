import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '@a2a/protocol';
import { type A2aOptions, OwnerAuthorization } from '@a2a/server';

type AgentModule = Pick<A2aOptions, 'tenants' | 'authorization' | 'authenticators' | 'entities'> & {
  default?: A2aOptions['agent'] | Required<Pick<A2aOptions, 'tenants'>>;
};

/** What an agent's module exports, as the options of A2aModule. */
export async function loadAgentModule(path: string): Promise<A2aOptions> {
  const exported = await load(path);
  const { authorization = OwnerAuthorization, authenticators, entities } = exported;
  return { ...agentsOf(exported, path), authorization, authenticators, entities };
}

async function load(path: string): Promise<AgentModule> {
  try {
    if (!/\.[cm]?ts$/.test(path)) return (await import(pathToFileURL(resolve(path)).href)) as AgentModule;
    const { createJiti } = await import('jiti');
    // No cache, since the file system may be read-only.
    const options = { fsCache: false, interopDefault: false, nativeModules: ['a2a-cluster'] };
    return await createJiti(import.meta.url, options).import<AgentModule>(resolve(path));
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
