import { randomUUID } from 'node:crypto';
import { AgentCard, ListTasksRequest, ListTasksResponse, SendMessageRequest, StreamResponse, Task } from '@a2a-js/sdk';
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from '@a2a-js/sdk/client';
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc';
import { TaskNotCancelableError } from '@a2a-js/sdk/errors';

const TRANSPORTS = { JSONRPC: JsonRpcTransportFactory, 'HTTP+JSON': RestTransportFactory, GRPC: GrpcTransportFactory };
const [transport, urlOfA, urlOfB] = process.argv.slice(2);
const options = { serviceParameters: { Authorization: `Bearer ${process.env.API_KEY}` } };

const report = (step, value) => console.log(JSON.stringify({ step, value }));
const request = (text, ids) =>
  SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }], ...ids } });

async function discover(url) {
  const card = await new DefaultAgentCardResolver().resolve(url);
  report('card', AgentCard.toJSON(card));
  return new ClientFactory({ transports: [new TRANSPORTS[transport]()] }).createFromAgentCard(card);
}

const a = await discover(urlOfA);
const b = await discover(urlOfB);

const asked = await a.sendMessage(request('ask'), options);
report('asked', Task.toJSON(asked));
const { id, contextId } = asked;

// The snapshot says that B is subscribed, so the task may go on.
const subscription = b.resubscribeTask({ tenant: '', id }, options);
report('watched', StreamResponse.toJSON((await subscription.next()).value));
for await (const event of a.sendMessageStream(request('words x y z', { taskId: id, contextId }), options)) {
  report('sent', StreamResponse.toJSON(event));
}
for await (const event of subscription) report('watched', StreamResponse.toJSON(event));
report('got', Task.toJSON(await b.getTask({ tenant: '', id }, options)));

const other = await a.sendMessage(request('ask', { contextId }), options);
report('other', Task.toJSON(other));
report('canceled', Task.toJSON(await b.cancelTask({ tenant: '', id: other.id }, options)));
await b.cancelTask({ tenant: '', id }, options).catch((error) => {
  if (!(error instanceof TaskNotCancelableError)) throw error;
  report('refused', 'TaskNotCancelable');
});

let pageToken = '';
for (const node of [b, a]) {
  const page = await node.listTasks(ListTasksRequest.fromJSON({ contextId, pageSize: 1, pageToken }), options);
  report('page', ListTasksResponse.toJSON(page));
  pageToken = page.nextPageToken;
}
