import { Get, Inject } from '@nestjs/common';
import type { ClusterReply } from '../api-types.js';
import { CONSOLE_PARTS, type ConsoleParts } from '../console-parts.js';
import { OperatorApi } from './operator-api.js';

@OperatorApi('cluster')
export class ClusterController {
  constructor(@Inject(CONSOLE_PARTS) private readonly parts: ConsoleParts) {}

  @Get()
  async cluster(): Promise<ClusterReply> {
    const { runtime, inspection } = this.parts;
    const [nodes, backlogs] = await Promise.all([inspection.listNodes(), inspection.countBacklogs()]);
    const addresses = runtime.agents.addressed.flatMap(({ address }) => address ?? []).sort();
    return { servedBy: runtime.status.node, addresses, nodes, ...backlogs };
  }
}
