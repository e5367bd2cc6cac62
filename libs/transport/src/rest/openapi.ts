import { type DescField, type DescMessage, ScalarType } from '@bufbuild/protobuf';
import { type AgentCard, methodOf, PROTOCOL_VERSION, type TaskOperation } from '@a2a/protocol';

type Schema = Record<string, unknown>;

const CONFIGS = '/tasks/{taskId}/pushNotificationConfigs';
const ROUTES: Record<TaskOperation, readonly [method: string, path: string]> = {
  SendMessage: ['post', '/message:send'],
  SendStreamingMessage: ['post', '/message:stream'],
  GetTask: ['get', '/tasks/{id}'],
  ListTasks: ['get', '/tasks'],
  CancelTask: ['post', '/tasks/{id}:cancel'],
  SubscribeToTask: ['get', '/tasks/{id}:subscribe'],
  CreateTaskPushNotificationConfig: ['post', CONFIGS],
  GetTaskPushNotificationConfig: ['get', `${CONFIGS}/{id}`],
  ListTaskPushNotificationConfigs: ['get', CONFIGS],
  DeleteTaskPushNotificationConfig: ['delete', `${CONFIGS}/{id}`],
  GetExtendedAgentCard: ['get', '/extendedAgentCard'],
};

const REQUIRED: Partial<Record<string, string[]>> = {
  SendMessageRequest: ['message'],
  Message: ['messageId', 'role', 'parts'],
  Task: ['id', 'contextId', 'status'],
  TaskStatus: ['state'],
  Artifact: ['artifactId', 'parts'],
  TaskStatusUpdateEvent: ['taskId', 'contextId', 'status'],
  TaskArtifactUpdateEvent: ['taskId', 'contextId', 'artifact'],
  TaskPushNotificationConfig: ['url'],
  ListTasksResponse: ['tasks', 'nextPageToken', 'pageSize', 'totalSize'],
};

const WELL_KNOWN: Partial<Record<string, Schema>> = {
  'google.protobuf.Struct': { type: 'object' },
  'google.protobuf.Empty': { type: 'object' },
  'google.protobuf.Value': {},
  'google.protobuf.Timestamp': { type: 'string', format: 'date-time' },
};

const ERROR: Schema = {
  type: 'object',
  required: ['error'],
  properties: {
    error: {
      type: 'object',
      required: ['code', 'status', 'message', 'details'],
      properties: {
        code: { type: 'integer' },
        status: { type: 'string' },
        message: { type: 'string' },
        details: { type: 'array', items: { type: 'object', required: ['@type'] } },
      },
    },
  },
};

/** OpenAPI 3.1 for one agent's REST routes, made from the same definitions as the server. */
export function openApiDocument(card: AgentCard): object {
  const schemas: Record<string, Schema> = { Error: ERROR };
  const paths: Record<string, Record<string, Schema>> = {};
  for (const [operation, [method, path]] of Object.entries(ROUTES)) {
    (paths[path] ??= {})[method] = operationOf(operation as TaskOperation, method, path, schemas);
  }
  const { url = '', tenant } =
    card.supportedInterfaces?.find(({ protocolBinding }) => protocolBinding === 'HTTP+JSON') ?? {};
  const securitySchemes = Object.fromEntries(
    Object.entries(card.securitySchemes ?? {}).map(
      ([name, { mtlsSecurityScheme, apiKeySecurityScheme: key }]): [string, Schema] => {
        if (key) return [name, { type: 'apiKey', in: key.location, name: key.name }];
        return [name, mtlsSecurityScheme ? { type: 'mutualTLS' } : { type: 'http', scheme: 'bearer' }];
      },
    ),
  );
  return {
    openapi: '3.1.0',
    info: { title: card.name, description: card.description, version: card.version },
    servers: [{ url: url.replace(/\/$/, '') + (tenant ? `/${tenant}` : '') }],
    security: Object.keys(securitySchemes).map((name) => ({ [name]: [] })),
    paths,
    components: { schemas, securitySchemes },
  };
}

function operationOf(operation: TaskOperation, method: string, path: string, schemas: Record<string, Schema>): Schema {
  const { input, output, methodKind } = methodOf(operation);
  const parameters = input.fields.flatMap((field) => {
    const inPath = path.includes(`{${field.jsonName}}`);
    if (!inPath && (method === 'post' || field.name === 'tenant')) return [];
    return {
      name: field.jsonName,
      in: inPath ? 'path' : 'query',
      required: inPath,
      schema: fieldSchema(field, schemas),
    };
  });
  const version = {
    name: 'A2A-Version',
    in: 'header',
    required: true,
    schema: { type: 'string', enum: [PROTOCOL_VERSION] },
  };
  const schema = messageSchema(output, schemas);
  const success =
    methodKind === 'unary'
      ? { description: output.name, content: { 'application/a2a+json': { schema } } }
      : { description: `The data of each event is a ${output.name}`, content: { 'text/event-stream': { schema } } };
  const failure = {
    description: 'An AIP-193 error',
    content: { 'application/json': { schema: referenceTo('Error') } },
  };
  return {
    operationId: operation,
    parameters: [version, ...parameters],
    ...(method === 'post' && {
      requestBody: { content: { 'application/a2a+json': { schema: messageSchema(input, schemas) } } },
    }),
    responses: { 200: success, default: failure },
  };
}

function messageSchema({ typeName, name, fields }: DescMessage, schemas: Record<string, Schema>): Schema {
  const wellKnown = WELL_KNOWN[typeName];
  if (wellKnown) return wellKnown;
  schemas[name] ??= {
    type: 'object',
    required: REQUIRED[name],
    properties: Object.fromEntries(fields.map((field) => [field.jsonName, fieldSchema(field, schemas)])),
  };
  return referenceTo(name);
}

function fieldSchema(field: DescField, schemas: Record<string, Schema>): Schema {
  const one = field.message ? messageSchema(field.message, schemas) : scalarSchema(field);
  if (field.fieldKind === 'list') return { type: 'array', items: one };
  return field.fieldKind === 'map' ? { type: 'object', additionalProperties: one } : one;
}

function scalarSchema(field: DescField): Schema {
  if (field.enum) return { type: 'string', enum: field.enum.values.map(({ name }) => name) };
  if (field.scalar === ScalarType.BYTES) return { type: 'string', contentEncoding: 'base64' };
  return {
    type: field.scalar === ScalarType.BOOL ? 'boolean' : field.scalar === ScalarType.INT32 ? 'integer' : 'string',
  };
}

function referenceTo(name: string): Schema {
  return { $ref: `#/components/schemas/${name}` };
}
