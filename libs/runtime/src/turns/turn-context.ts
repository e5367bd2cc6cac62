import { setImmediate as endOfTick } from 'node:timers/promises';
import { type Task, type TaskState, textOf } from '@a2a/protocol';
import type { CancelContext, Content, TurnContext } from '../agent/agent.js';
import { AgentMisuse } from '../agent/content.js';
import type { Logger } from '../ports/logger.js';
import { EventRelay } from './event-relay.js';
import type { TurnPlan } from './turn-plan.js';
import type { Turn } from './turn.js';

export function turnLogger(log: Logger, { ids, number, input, message }: TurnPlan, traceId?: string): Logger {
  return log.child({
    taskId: ids.taskId,
    turn: number,
    caller: input.caller.id,
    messageId: message.messageId,
    traceId,
  });
}

export function baseContext({ message, task, input }: TurnPlan, tenant: string, log: Logger): CancelContext {
  return { message, text: textOf(message.parts), task, caller: input.caller, tenant, log };
}

const TURN = Symbol('turn');

/** For an adapter that has whole A2A events to record. It is not part of the public `ctx`. */
export function relayOf(ctx: TurnContext): EventRelay {
  return new EventRelay((ctx as TurnContext & { [TURN]: Turn })[TURN]);
}

/** The `ctx` that an agent is given. */
export function turnContext(turn: Turn, referencedTasks: readonly Task[]): TurnContext & { [TURN]: Turn } {
  const { plan, output, steps } = turn;

  const act = (action: () => Promise<void>): Promise<void> => {
    // Yielding keeps an agent that ignores its signal from starving the node.
    if (turn.isOver) return endOfTick();
    try {
      return action();
    } catch (error) {
      turn.fault(error);
      return handled(Promise.reject(error as Error));
    }
  };
  const emit = (push: () => void): Promise<void> =>
    act(() => {
      push();
      return turn.writer.hasRoom();
    });
  const endIn = (state: TaskState) => (content?: Content) => act(() => turn.end(output.ending(state, content)));
  const asStep = <T>(result: Promise<unknown>): Promise<T> => {
    result.catch((error: unknown) => {
      if (error instanceof AgentMisuse) turn.fault(error);
    });
    return result as Promise<T>;
  };

  return {
    referencedTasks,
    acceptedOutputModes: (plan.task.metadata?.acceptedOutputModes ?? []) as string[],
    extensions: plan.input.extensions,
    metadata: plan.input.metadata ?? {},

    attempt: plan.attempt,
    working: (content) =>
      emit(() => {
        output.working(steps.currentScope, content);
      }),
    artifact: (content, options = {}) =>
      emit(() => {
        output.artifact(steps.currentScope, content, options);
      }),
    requireInput: endIn('TASK_STATE_INPUT_REQUIRED'),
    requireAuth: (content, options) =>
      options?.wait
        ? emit(() => {
            output.awaitAuth(steps.currentScope, content);
          })
        : endIn('TASK_STATE_AUTH_REQUIRED')(content),
    complete: endIn('TASK_STATE_COMPLETED'),
    fail: endIn('TASK_STATE_FAILED'),
    reject: endIn('TASK_STATE_REJECTED'),
    reply: (content) => act(() => turn.end(output.reply(content))),
    step: (name, work) => asStep(steps.step(name, work)),
    transaction: (name, work) => asStep(steps.transaction(name, work)),
    [TURN]: turn,
    ...baseContext(plan, turn.agent.tenant, turn.log),
    get signal(): AbortSignal {
      return turn.signal;
    },
  };
}

/** An agent that does not await the promise must not crash the process with it. */
function handled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => undefined);
  return promise;
}
