import type { ModuleMetadata } from '@nestjs/common';
import { AgentController } from './api/agent.controller.js';
import { ClusterController } from './api/cluster.controller.js';
import { TasksController } from './api/tasks.controller.js';
import { WebhooksController } from './api/webhooks.controller.js';
import { CONSOLE_PARTS, type ConsoleParts } from './console-parts.js';
import { ConsoleOffController, PageController } from './page.controller.js';

export const API_CONTROLLERS = [ClusterController, TasksController, WebhooksController, AgentController];

/** What the console adds to the admin port. Without parts it is off. */
export function consoleModule(
  parts: ConsoleParts | undefined,
): Required<Pick<ModuleMetadata, 'controllers' | 'providers'>> {
  return parts
    ? { controllers: [...API_CONTROLLERS, PageController], providers: [{ provide: CONSOLE_PARTS, useValue: parts }] }
    : { controllers: [ConsoleOffController], providers: [] };
}
