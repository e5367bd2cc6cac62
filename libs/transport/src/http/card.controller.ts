import { Controller, Get, Inject, NotFoundException, Param } from '@nestjs/common';
import type { AgentCard } from '@a2a/protocol';
import { Gateway } from '@a2a/runtime';
import { openApiDocument } from '../rest/openapi.js';

/** What needs no credentials, since it says which to bring. */
@Controller(['', ':tenant'])
export class CardController {
  constructor(@Inject(Gateway) private readonly gateway: Gateway) {}

  @Get('.well-known/agent-card.json')
  card(@Param('tenant') tenant = ''): AgentCard {
    const card = this.gateway.card(tenant);
    if (!card) throw new NotFoundException();
    return card;
  }

  @Get('openapi.json')
  openApi(@Param('tenant') tenant = ''): object {
    return openApiDocument(this.card(tenant));
  }
}
