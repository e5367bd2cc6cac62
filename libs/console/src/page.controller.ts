import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { Controller, Get, NotFoundException, Param, Redirect, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { SECURITY_HEADERS } from './security-headers.js';

/** All that Vite builds from apps/console. No name has a hash, so any node can serve any of them during an upgrade. */
const FILES = new Map([
  ['index.html', 'text/html; charset=utf-8'],
  ['console.js', 'text/javascript; charset=utf-8'],
  ['console.css', 'text/css; charset=utf-8'],
  ['icon.svg', 'image/svg+xml'],
  ['licenses.txt', 'text/plain; charset=utf-8'],
]);

/** The page holds no data, so it needs no key. */
@Controller('console')
export class PageController {
  /** Relative, like every URL in the page, so that a proxy may put the console under a prefix. */
  @Get()
  @Redirect('console/')
  addSlash(): void {
    // The decorator is the whole answer.
  }

  @Get('*')
  async file(@Param('*') given: string, @Res({ passthrough: true }) reply: FastifyReply): Promise<Buffer> {
    const name = given || 'index.html';
    const type = FILES.get(name);
    if (!type) throw new NotFoundException();
    // eslint-disable-next-line security/detect-non-literal-fs-filename -- it is one of FILES
    const content = await readFile(createRequire(import.meta.url).resolve(`#console/${name}`));
    void reply.headers(SECURITY_HEADERS).type(type);
    return content;
  }
}

@Controller('console')
export class ConsoleOffController {
  @Get(['', '*'])
  explain(): never {
    throw new NotFoundException('The console is off: set A2A_OPERATOR_KEY to turn it on');
  }
}
