// The official JavaScript SDK on Express, with its PostgreSQL store if DATABASE_URL is set.
import { AgentCard, TaskState } from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { DatabaseTaskStore } from '@a2a-js/sdk/server/database';
import { jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';

const { DATABASE_URL: connectionString, PORT: port } = process.env;

const executor = {
  async execute({ userMessage, taskId, contextId }, bus) {
    const status = (state) => ({ state, timestamp: new Date().toISOString() });
    const setState = (state) => bus.publish(AgentEvent.statusUpdate({ taskId, contextId, status: status(state) }));
    const write = (value, append) => {
      const artifact = { artifactId: 'text', parts: [{ content: { $case: 'text', value } }] };
      bus.publish(AgentEvent.artifactUpdate({ taskId, contextId, artifact, append }));
    };
    const [first, argument] = userMessage.parts[0].content.value.split(' ');
    const submitted = status(TaskState.TASK_STATE_SUBMITTED);
    bus.publish(AgentEvent.task({ id: taskId, contextId, status: submitted, history: [userMessage], artifacts: [] }));
    setState(TaskState.TASK_STATE_WORKING);
    if (first === 'echo') write(argument, false);
    else for (let index = 0; index < Number(argument); index++) write(`chunk ${index} `, index > 0);
    setState(TaskState.TASK_STATE_COMPLETED);
    bus.finished();
  },
};

const card = AgentCard.fromJSON({
  name: 'Bench',
  capabilities: { streaming: true },
  supportedInterfaces: [{ url: `http://127.0.0.1:${port}`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
});
const store = connectionString
  ? new DatabaseTaskStore(new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool({ connectionString }) }) }))
  : new InMemoryTaskStore();
const requestHandler = new DefaultRequestHandler(card, store, executor);
express()
  .use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }))
  .listen(Number(port), '127.0.0.1', () => console.log('Listening'));
