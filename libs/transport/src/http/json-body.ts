import type { IncomingMessage } from 'node:http';
import { A2aError, MAX_REQUEST_VALUES, messageOf } from '@a2a/protocol';
import { tooManyValues, tooSlow } from '../limits.js';
import type { TransportLimits } from '../settings.js';

const JSON_TYPES = /^\s*application\/(?:a2a\+)?json\s*(?:;|$)/i;
const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, OPEN_OBJECT] = Buffer.from('"\\,[{');
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Undefined for an empty body. */
export async function readJson(request: IncomingMessage, limits: TransportLimits): Promise<unknown> {
  const body = await readBody(request, limits);
  if (body.length === 0) return undefined;
  // A browser with a client certificate can be made to post any other type from another site.
  if (!JSON_TYPES.test(request.headers['content-type'] ?? '')) {
    throw new A2aError('CONTENT_TYPE_NOT_SUPPORTED', 'Send the body with "Content-Type: application/json"');
  }
  if (body.length > MAX_REQUEST_VALUES) checkValueCount(body);
  try {
    return JSON.parse(utf8.decode(body));
  } catch (error) {
    // The parser quotes the text around the fault, which may be a secret.
    throw new A2aError(
      'JSON_PARSE',
      `Invalid JSON payload: ${messageOf(error).replace(/(?:, |^)\.{0,3}"[^]*/, '') || 'it is not JSON'}`,
    );
  }
}

/** After a refusal the rest is read and dropped, so that a client which is still sending gets to read the answer. */
function readBody(request: IncomingMessage, limits: TransportLimits): Promise<Buffer> {
  const { maxRequestBytes, bodyTimeoutMs } = limits;
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const refuse = (error: A2aError): void => {
      clearTimeout(timer);
      chunks.length = 0;
      request.off('data', collect).resume();
      reject(error);
    };
    const checkSize = (bytes: number): void => {
      if (bytes > maxRequestBytes)
        refuse(new A2aError('REQUEST_TOO_LARGE', `The request is larger than ${maxRequestBytes} bytes`));
    };
    const collect = (chunk: Buffer): void => {
      chunks.push(chunk);
      checkSize((size += chunk.length));
    };
    const brokeOff = (): void => refuse(new A2aError('INVALID_REQUEST', 'The request broke off'));
    const timer = setTimeout(() => refuse(tooSlow(limits)), bodyTimeoutMs);
    request.on('data', collect).once('error', brokeOff);
    request.once('end', () => {
      clearTimeout(timer);
      resolve(Buffer.concat(chunks.splice(0)));
    });
    if (request.destroyed) brokeOff();
    checkSize(Number(request.headers['content-length']));
  });
}

/** Before parsing, because ten megabytes of "[]," would take more memory than a node has. */
function checkValueCount(body: Buffer): void {
  let values = 0;
  let inString = false;
  for (let index = 0; index < body.length; index++) {
    const byte = body[index];
    if (byte === QUOTE) inString = !inString;
    else if (inString) index += byte === BACKSLASH ? 1 : 0;
    else if ((byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) && ++values > MAX_REQUEST_VALUES)
      throw tooManyValues();
  }
}
