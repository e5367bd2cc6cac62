import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import * as sdk from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';

export const said = (text) => ({ messageId: randomUUID(), role: 'ROLE_AGENT', parts: [{ text }] });

export const statusOf = (state, text) => ({
  state: `TASK_STATE_${state}`,
  message: text && said(text),
  timestamp: new Date().toISOString(),
});

export const taskOf = (state, fields) => ({ id: 'far', contextId: 'away', status: statusOf(state), ...fields });

const cardOf = (url, protocolBinding, streaming) => ({
  name: 'Far',
  capabilities: { streaming },
  supportedInterfaces: [{ url, protocolBinding, protocolVersion: '1.0' }],
});

export async function listen(scope, handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A JSON-RPC server. Each of `methods` gives its result, or gives nothing and writes the response itself. */
export async function startMock(scope, methods, { card, streaming = false } = {}) {
  const requests = [];
  const url = await listen(scope, async (request, response) => {
    const { id, method = 'card', params } = request.method === 'POST' ? await json(request) : {};
    requests.push({ method, params, headers: request.headers });
    const envelope = (body) => JSON.stringify({ jsonrpc: '2.0', id, ...body });
    const answer = (body) => void response.setHeader('content-type', 'application/json').end(body);
    const emit = (result) => {
      if (!response.headersSent) response.setHeader('content-type', 'text/event-stream');
      response.write(`data: ${envelope({ result })}\n\n`);
    };
    const refuse = (code, message = 'No') => answer(envelope({ error: { code, message } }));
    if (method === 'card' && !methods.card)
      return answer(JSON.stringify(card?.(url) ?? cardOf(url, 'JSONRPC', streaming)));
    const handle = methods[method] ?? (() => taskOf('CANCELED'));
    const result = await handle({ params, request, response, emit, refuse });
    if (result) answer(envelope({ result }));
  });
  return { url, requests, named: (name) => requests.filter(({ method }) => method === name) };
}

/** The official JavaScript server. `execute` gets its request's context, and short ways to publish. */
export async function startOfficial(scope, binding, execute) {
  const app = express();
  const requests = [];
  const url = await listen(scope, app);
  const executor = {
    async execute(context, bus) {
      const { taskId, contextId, task, userMessage } = context;
      const ids = { taskId, contextId };
      const fresh = { ...sdk.Task.fromJSON(taskOf('SUBMITTED', { id: taskId, contextId })), history: [userMessage] };
      await execute(context, {
        open: () => bus.publish(AgentEvent.task(task ?? fresh)),
        reply: (text) => bus.publish(AgentEvent.message(sdk.Message.fromJSON({ ...said(text), contextId }))),
        status(state, text) {
          const update = { ...ids, status: statusOf(state, text) };
          bus.publish(AgentEvent.statusUpdate(sdk.TaskStatusUpdateEvent.fromJSON(update)));
        },
        chunk(text, append) {
          const update = { ...ids, artifact: { artifactId: 'text', parts: [{ text }] }, append };
          bus.publish(AgentEvent.artifactUpdate(sdk.TaskArtifactUpdateEvent.fromJSON(update)));
        },
      });
    },
  };
  const card = sdk.AgentCard.fromJSON(cardOf(url, binding, true));
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use(express.json(), (request, _response, next) => {
    requests.push(request.body?.method ?? request.path);
    next();
  });
  app.use(binding === 'JSONRPC' ? jsonRpcHandler(options) : restHandler(options));
  return { url, subscriptions: () => requests.filter((name) => /subscribe/i.test(name)).length };
}
