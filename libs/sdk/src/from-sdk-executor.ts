import { setTimeout as sleep } from 'node:timers/promises';
import * as sdk from '@a2a-js/sdk';
import * as server from '@a2a-js/sdk/server';
import { PROTOCOL_VERSION } from '@a2a/protocol';
import {
  type AgentExecutor,
  type CardInput,
  type EventRelay,
  relayOf,
  type TurnAborted,
  type TurnContext,
} from '@a2a/runtime';

/** How long an executor that has returned in AUTH_REQUIRED may still publish. The task goes on waiting after that. */
const AUTH_WAIT_MS = 10 * 60_000;

export interface SdkExecutorOptions {
  /** Whether `execute` may be called again for the same message on another node. False by default. */
  readonly resumable?: boolean;
  readonly extendedCard?: sdk.AgentCard;
}

/** Runs an executor that was written for @a2a-js/sdk 1.x, unchanged. */
export function fromSdkExecutor(
  executor: server.AgentExecutor,
  card: sdk.AgentCard,
  options: SdkExecutorOptions = {},
): AgentExecutor {
  const buses = new Map<string, server.ExecutionEventBus>();
  return {
    card: sdk.AgentCard.toJSON(card) as CardInput,
    extendedCard: options.extendedCard && (sdk.AgentCard.toJSON(options.extendedCard) as CardInput),
    resumable: options.resumable ?? false,

    async execute(ctx) {
      const { id } = ctx.task;
      const bus = new server.DefaultExecutionEventBus();
      buses.set(id, bus);
      const stopAtDeadline = async (): Promise<void> => {
        if (causeOf(ctx) === 'deadline') await executor.cancelTask(id, bus);
      };
      ctx.signal.addEventListener(
        'abort',
        () => void stopAtDeadline().catch((error: unknown) => ctx.log.error({ err: error }, 'cancelTask failed')),
      );
      try {
        await runTurn(executor, bus, ctx, relayOf(ctx));
      } finally {
        // After a cancel the bus is kept for onCancel.
        if (causeOf(ctx) !== 'canceled' && buses.get(id) === bus) buses.delete(id);
      }
    },

    async onCancel({ task: { id } }) {
      const bus = buses.get(id) ?? new server.DefaultExecutionEventBus();
      buses.delete(id);
      await executor.cancelTask(id, bus);
    },
  };
}

function causeOf({ signal }: TurnContext): string | undefined {
  return (signal.reason as TurnAborted | undefined)?.why;
}

async function runTurn(
  executor: server.AgentExecutor,
  bus: server.ExecutionEventBus,
  ctx: TurnContext,
  relay: EventRelay,
): Promise<void> {
  bus.on('event', ({ kind, data }) => {
    relay.publish(sdk.StreamResponse.toJSON({ payload: { $case: kind, value: data } } as sdk.StreamResponse));
  });
  const finished = new Promise<void>((resolve) => bus.once('finished', resolve));
  const returned = async (): Promise<void> => {
    await executor.execute(requestContextOf(ctx, relay), bus);
    if (relay.isHolding) await lingerForCredential(relay);
  };
  await Promise.race([returned(), finished, relay.ended]);
  await relay.finish();
}

/** The SDK goes on consuming after AUTH_REQUIRED, even once `execute` has returned. */
async function lingerForCredential(relay: EventRelay): Promise<void> {
  const timer = new AbortController();
  await Promise.race([relay.ended, relay.draining, sleep(AUTH_WAIT_MS, undefined, timer).catch(() => undefined)]);
  timer.abort();
  // The credential came, and the work goes on without `execute`.
  if (!relay.isHolding) await relay.ended;
}

function requestContextOf(ctx: TurnContext, { statusBeforeTurn }: EventRelay): server.RequestContext {
  const { message, task, caller, tenant, metadata, acceptedOutputModes, extensions, referencedTasks } = ctx;
  const user = { isAuthenticated: true, userName: caller.id };
  const call = new server.ServerCallContext({
    user,
    tenant,
    requestedExtensions: [...extensions],
    requestedVersion: PROTOCOL_VERSION,
  });
  const request = sdk.SendMessageRequest.fromJSON({
    tenant,
    message,
    metadata,
    configuration: { acceptedOutputModes },
  });
  // The SDK gives no task with a first message, and with a follow-up the task as that found it.
  const existing = statusBeforeTurn && sdk.Task.fromJSON({ ...task, status: statusBeforeTurn });
  const references = referencedTasks.length > 0 ? referencedTasks.map((each) => sdk.Task.fromJSON(each)) : undefined;
  return new server.RequestContext(request, task.id, task.contextId, call, existing, references);
}
