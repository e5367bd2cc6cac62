import { beforeAll, describe, expect, test } from 'vitest';
import { client, collect, errorOf, message, stateOf, TRANSPORTS } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { CARD, embedNode } from '../support/nodes.js';
import { suiteScope } from '../support/scope.js';

const [NEEDED, OFFERED] = ['urn:test:needed', 'urn:test:offered'];
const scope = suiteScope();
let node;

beforeAll(async () => {
  node = await embedNode(scope, await createDatabase(), {
    card: {
      ...CARD,
      capabilities: { extensions: [{ uri: NEEDED, required: true }, { uri: OFFERED }] },
      defaultInputModes: ['text/plain'],
      defaultOutputModes: ['text/plain'],
      skills: [{ id: 'see', name: 'See', description: 'Looks', inputModes: ['image/*'] }],
    },
    execute: (ctx) => ctx.artifact([...ctx.extensions].join()),
  });
});

describe.each(TRANSPORTS)('over %s', (transport) => {
  const send = (operation, extensions, extra, configuration) =>
    collect(
      client(node, transport).frames(
        operation,
        { message: message('hello', extra), configuration },
        { headers: { 'a2a-extensions': extensions } },
      ),
    );

  test.each(['SendMessage', 'SendStreamingMessage'])(
    '%s activates and echoes the extensions that the agent has',
    async (operation) => {
      const frames = await send(operation, `urn:test:unknown, ${OFFERED},${NEEDED}`);
      expect(frames[0].extensions.split(/, ?/)).toEqual([NEEDED, OFFERED]);
      const { artifacts } = await client(node).get(frames[0].value.task.id);
      expect(artifacts[0].parts).toEqual([{ text: `${NEEDED},${OFFERED}` }]);
    },
  );

  test('a message without a required extension is refused', async () => {
    const error = await errorOf(send('SendMessage', OFFERED));
    expect(error).toMatchObject({ reason: 'EXTENSION_SUPPORT_REQUIRED', message: expect.stringContaining(NEEDED) });
  });

  test.each([
    ['TEXT/plain; charset=utf-8', undefined, 'COMPLETED'],
    ['image/png', ['application/pdf', 'text/*'], 'COMPLETED'],
    [undefined, ['text'], 'COMPLETED'],
    ['application/pdf', undefined, 'CONTENT_TYPE_NOT_SUPPORTED'],
    ['text/plain', ['image/png'], 'CONTENT_TYPE_NOT_SUPPORTED'],
  ])('a part of %s that accepts %s gets %s', async (mediaType, acceptedOutputModes, expected) => {
    const outcome = await send(
      'SendMessage',
      NEEDED,
      { parts: [{ raw: 'aGk=', mediaType }] },
      { acceptedOutputModes },
    ).then(
      ([{ value }]) => stateOf(value.task),
      ({ reason }) => reason,
    );
    expect(outcome).toBe(expected);
  });
});
