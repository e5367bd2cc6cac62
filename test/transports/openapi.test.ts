import { Validator } from '@seriousme/openapi-schema-validator';
import Ajv from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { A2AService } from '@a2a/protocol';
import { client } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { CARD, embedNode } from '../support/nodes.js';
import { SINK } from '../support/receiver.js';
import { requestFor } from '../support/requests.js';
import { testScope } from '../support/scope.js';
import { CALLER_HEADERS } from '../support/stalled-readers.js';

const agent = {
  extendedCard: { ...CARD, skills: [{ id: 'i', name: 'n', description: 'd' }] },
  execute: (ctx) =>
    ctx
      .artifact(['text', { raw: 'AA==' }, { data: [1] }], { artifactId: 'a', append: true })
      .then(() => ctx.requireInput('More?')),
};

test('the OpenAPI document is valid, and each of its routes gives the replies that it describes', async () => {
  const node = await embedNode(testScope(), await createDatabase(), agent, { maxStreamMs: 500 });
  const document = await (await fetch(`${node.url}/openapi.json`)).json();
  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });

  // Closed here, so that a field which the document lacks is noticed.
  for (const schema of Object.values(document.components.schemas)) schema.additionalProperties = false;
  const ajv = new Ajv({ strict: false, validateFormats: false });
  const problemsOf = (schema, value) =>
    ajv.validate({ ...schema, components: document.components }, value) ? null : ajv.errors;
  const walked = [];
  for (const [template, methods] of Object.entries(document.paths)) {
    for (const [method, { operationId, requestBody, responses }] of Object.entries(methods)) {
      const { id } = await client(node).send('go', {}, { taskPushNotificationConfig: { id: 'hook', url: SINK } });
      const params = requestFor(operationId, id);
      if (requestBody) expect(problemsOf(requestBody.content['application/a2a+json'].schema, params)).toBeNull();
      for (const [key, credentials] of [
        ['200', {}],
        ['default', { authorization: '' }],
      ]) {
        const headers = {
          ...CALLER_HEADERS,
          ...credentials,
          ...(requestBody && { 'content-type': 'application/a2a+json' }),
        };
        const url = document.servers[0].url + template.replace(/{(\w+)}/g, (_match, name) => params[name]);
        const response = await fetch(url, {
          method: method.toUpperCase(),
          headers,
          body: requestBody && JSON.stringify(params),
        });
        const [type, text] = [response.headers.get('content-type'), await response.text()];
        const values =
          type === 'text/event-stream' ? [...text.matchAll(/^id: \d+\ndata: (.*)/gm)].map(([, data]) => data) : [text];
        expect([response.ok, values.length > 0], operationId).toEqual([key === '200', true]);
        for (const value of values)
          expect(problemsOf(responses[key].content[type].schema, JSON.parse(value)), operationId).toBeNull();
      }
      walked.push(operationId);
    }
  }
  expect(walked.sort()).toEqual(A2AService.methods.map(({ name }) => name).sort());
  expect(problemsOf({ $ref: '#/components/schemas/Task' }, { id: 'no status' })).not.toBeNull();
});
