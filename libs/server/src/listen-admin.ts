import { ApiKeyAuthenticator } from '@a2a/auth';
import { consoleModule, type ConsoleParts } from '@a2a/console';
import { createHttpApp, type Listener, listenHttp, type ServerTls } from '@a2a/transport';
import { ADMIN_PARTS, AdminController, type AdminParts } from './admin.controller.js';
import type { Settings } from './settings/schema.js';

/** Serves the probes, the metrics and, given an operator's key, the console. */
export async function listenAdmin(
  { host, adminPort, operatorKey: key, bodyTimeoutMs }: Settings,
  parts: AdminParts & Pick<ConsoleParts, 'serveA2a' | 'log'>,
  tls: ServerTls | undefined,
): Promise<Listener> {
  const operator = key === undefined ? undefined : new ApiKeyAuthenticator([{ caller: 'operator', key }]);
  const { controllers, providers } = consoleModule(operator && { ...parts, ...parts.database, operator });
  const metadata = {
    controllers: [AdminController, ...controllers],
    providers: [{ provide: ADMIN_PARTS, useValue: parts }, ...providers],
  };
  return listenHttp(await createHttpApp(metadata, tls, bodyTimeoutMs), host, adminPort);
}
