import { setTimeout as sleep } from 'node:timers/promises';
import { OwnerAuthorization } from 'a2a-cluster';

const streamText = (ctx) => ctx.working().then(() => ctx.artifact('Streamed text content'));
const file = { filename: 'output.txt', mediaType: 'text/plain' };

/** By the start of the message's id; the longest match wins. */
const BEHAVIOURS = {
  // The 0.3 kit's ids have no common start. It continues and cancels the tasks that it makes.
  '': (ctx) => ctx.working().then(() => ctx.requireInput('What else?')),
  'test-resubscribe-message-id': (ctx) => ctx.working().then(() => sleep(5000)),
  'tck-': () => {},
  'tck-complete-task': (ctx) => ctx.complete('Hello from TCK'),
  'tck-input-required': (ctx) => ctx.requireInput('What else?'),
  'tck-auth-required': (ctx) => ctx.requireAuth('Sign in'),
  'tck-delayed-complete': (ctx) => ctx.working().then(() => sleep(2000)),
  'tck-artifact-text': (ctx) => ctx.artifact('Generated text content'),
  'tck-artifact-file': (ctx) => ctx.artifact({ raw: Buffer.from('Generated file content'), ...file }),
  'tck-artifact-file-url': (ctx) => ctx.artifact({ url: 'https://example.com/output.txt', ...file }),
  'tck-artifact-data': (ctx) => ctx.artifact({ data: { key: 'value', count: 42 } }),
  'tck-message-response': (ctx) => ctx.reply('Direct message response'),
  'tck-stream-001': streamText,
  'tck-stream-003': streamText,
  'tck-stream-ordering-001': streamText,
};

export default {
  card: {
    name: 'Conformance',
    description: 'Does what the official test kits expect',
    version: '1.0.0',
    defaultInputModes: ['text/plain', 'application/json'],
    defaultOutputModes: ['text/plain', 'application/json'],
    skills: [{ id: 'tck', name: 'Conformance', description: 'Picks a behaviour by the message id', tags: ['test'] }],
  },
  extendedCard: { description: 'Does what the official test kits expect, for callers who have authenticated' },
  execute(ctx) {
    const matches = Object.keys(BEHAVIOURS).filter((prefix) => ctx.message.messageId.startsWith(prefix));
    return BEHAVIOURS[matches.sort((a, b) => b.length - a.length)[0]](ctx);
  },
};

/** The kits send no credentials. The 1.0 kit still expects the extended card, and the 0.3 kit expects it refused. */
export const authenticators = [
  {
    securitySchemes: {},
    authenticate: ({ header }) => ({
      issuer: 'conformance',
      subject: 'kit',
      scopes: header('a2a-version') ? ['card'] : [],
    }),
  },
];

export const authorization = Object.assign(new OwnerAuthorization(), {
  checkCreate: ({ scopes }, operation) => operation !== 'GetExtendedAgentCard' || scopes.includes('card'),
});
