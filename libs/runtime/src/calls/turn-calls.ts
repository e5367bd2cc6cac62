import { A2aError, checkId, isJsonObject, type Part, type TaskState } from '@a2a/protocol';
import {
  type AgentExecutor,
  type Answer,
  type CallOptions,
  type CallResult,
  type Content,
  isRemote,
  type Question,
} from '../agent/agent.js';
import { AgentMisuse, asMisuse, toParts } from '../agent/content.js';
import { toOptionalMilliseconds } from '../agent/duration.js';
import { checkFunction, checkName, checkOptions } from '../agent/options.js';
import type { PendingOutcome } from '../journal/pending-outcome.js';
import type { Awaitable } from '../ports/authorization.js';
import { untilAvailable } from '../timing/retry.js';
import { uncontained } from '../turns/containment.js';
import type { Place } from '../turns/place.js';
import type { Asking, TurnQuestions } from '../waits/turn-questions.js';
import { type CallParts, CallStretch, type CallTerms } from './call-stretch.js';
import type { CalleeNews } from './callee-news.js';
import type { CalleeRef } from './callees.js';

const MAX_DEPTH = 16;
const MAX_OPEN_CALLS = 1000;
const SILENT_QUESTION = [{ text: 'More input is needed.' }];

interface OpenCall {
  readonly place: Place;
  readonly terms: CallTerms;
  readonly held: PendingOutcome;
  readonly onQuestion: CallOptions['onQuestion'];
}

/** The passing on of one question, until the callee has moved past it. */
interface Relay {
  readonly stretch: CallStretch;
  isStale: boolean;
  readonly askings: Asking[];
}

/**
 * `ctx.call`. A call is made of operations, as an agent's own code would be: a stretch for each piece of news from the
 * callee, and beside it a question and its answer. So a re-run goes the same way through it.
 */
export class TurnCalls {
  private openCalls = 0;
  private readonly stretches = new Set<CallStretch>();
  private readonly loans = new Set<() => void>();

  constructor(
    private readonly parts: CallParts,
    private readonly questions: TurnQuestions,
  ) {}

  call(
    place: Place,
    name: string,
    target: string | AgentExecutor,
    content: Content,
    options?: CallOptions,
  ): Promise<unknown> {
    checkName(name, 'A call');
    checkTarget(name, target);
    const whose = `call "${name}"`;
    const known = ['timeout', 'contextId', 'stream', 'onQuestion'] as const;
    const { timeout, contextId, stream, onQuestion } = checkOptions(options, known, `The options of ${whose}`);
    if (onQuestion !== undefined) checkFunction(onQuestion, `onQuestion of ${whose}`);
    if (contextId !== undefined) checkContextId(contextId, whose);
    let takeBack: (() => void) | undefined;
    const terms: CallTerms = {
      name,
      target,
      parts: toParts(content),
      contextId,
      stream: Boolean(stream),
      timeoutMs: toOptionalMilliseconds(timeout, `The timeout of ${whose}`),
      refusal: this.refusal,
      onCallee: ({ taskId }) => {
        takeBack?.();
        if (typeof target !== 'string') takeBack = this.lend(taskId, target);
      },
    };
    const held = place.scope.promise();
    this.openCalls++;
    const close = (): void => {
      this.openCalls--;
      takeBack?.();
    };
    this.follow({ place, terms, held, onQuestion }).then(
      (result) => {
        close();
        held.resolve(result);
      },
      (error: unknown) => {
        close();
        place.scope.fail(held, error);
      },
    );
    return held.promise;
  }

  stop(): void {
    for (const stretch of this.stretches) stretch.stop();
    for (const takeBack of this.loans) takeBack();
  }

  private get refusal(): string | undefined {
    if (this.parts.from.depth >= MAX_DEPTH)
      return `calls may be nested ${MAX_DEPTH} deep, and this one would be deeper. Do two agents call each other?`;
    return this.openCalls >= MAX_OPEN_CALLS ? `a turn may have ${MAX_OPEN_CALLS} calls open at once` : undefined;
  }

  private async follow(call: OpenCall): Promise<CallResult> {
    let news: CalleeNews | undefined;
    let broken: { readonly error: unknown } | undefined;
    while (!news?.result) {
      // After an ending nothing more is recorded, and the callee is canceled with the turn.
      if (news && call.place.state !== 'open') return new Promise(() => undefined);
      const { stretch, next } = this.stretch(call, news);
      const relay: Relay = { stretch, isStale: false, askings: [] };
      if (broken) stretch.giveUp('abandoned');
      else if (news?.question) {
        this.relay(call, news, news.question, relay).catch((error: unknown) => {
          if (error instanceof AgentMisuse) this.parts.run.fault(error);
          if (relay.isStale) return;
          broken = { error };
          stretch.giveUp('abandoned');
        });
      }
      try {
        news = await next;
        call.terms.onCallee(news.callee);
      } catch (error) {
        throw broken ? broken.error : error;
      } finally {
        relay.isStale = true;
        for (const { withdraw } of relay.askings) withdraw();
      }
    }
    return news.result;
  }

  private stretch(
    { place, terms, held }: OpenCall,
    last: CalleeNews | undefined,
  ): { stretch: CallStretch; next: Promise<CalleeNews> } {
    const stretch = new CallStretch(this.parts, place, terms, last);
    const request = { name: last ? `${terms.name} (continued)` : terms.name, kind: 'call', held } as const;
    const { operation, result } = this.parts.operations.request(place, request, (admitted) => {
      this.stretches.add(stretch);
      return uncontained(() => stretch.perform(admitted)).finally(() => this.stretches.delete(stretch));
    });
    const callee = operation.recorded?.wait?.callee;
    if (callee) terms.onCallee(callee);
    return { stretch, next: result as Promise<CalleeNews> };
  }

  private async relay(call: OpenCall, news: CalleeNews, question: Question, relay: Relay): Promise<void> {
    const { place, terms, held, onQuestion } = call;
    const isOn = (): boolean => !relay.isStale && place.state === 'open';
    const own = onQuestion && (await this.consult(place, relay, () => onQuestion(question)));
    if (own !== undefined) {
      const refusal = isOn() ? await this.send(call, news, own) : undefined;
      if (refusal === undefined) return;
      throw Object.assign(new Error(`Call "${terms.name}" could not be answered: ${refusal}`), {
        name: 'CallFailed',
        task: question.task,
      });
    }
    const state: TaskState = question.task.status.state;
    let parts: Part[] = question.message?.parts ?? SILENT_QUESTION;
    // An answer that the callee refuses leaves its question open, for someone who may answer it.
    while (isOn()) {
      const asked = { name: terms.name, parts, state, held };
      const answer = (await this.noting(relay, () => this.questions.ask(place, asked)).result) as Answer | undefined;
      const refusal = answer && isOn() ? await this.send(call, news, answer) : undefined;
      if (refusal === undefined) return;
      parts = [{ text: `The answer was refused: ${refusal}` }, ...(question.message?.parts ?? [])];
    }
  }

  /** The run is kept while the agent thinks about its answer, unless it does so by waiting. */
  private async consult(
    place: Place,
    relay: Relay,
    onQuestion: () => Awaitable<Content | Answer | null | undefined>,
  ): Promise<Content | Answer | undefined> {
    const isWaiting = place.scope.watchForWaits();
    relay.stretch.isConsulting = (): boolean => !isWaiting();
    try {
      return (await this.noting(relay, onQuestion)) ?? undefined;
    } finally {
      relay.stretch.isConsulting = undefined;
      if (this.parts.run.isOver) this.parts.run.noteLateCode();
    }
  }

  /** The questions that `work` asks at once are withdrawn when the callee no longer needs their answer. */
  private noting<T>(relay: Relay, work: () => T): T {
    this.questions.onAsk = (asking): unknown => relay.askings.push(asking);
    try {
      return work();
    } finally {
      this.questions.onAsk = undefined;
    }
  }

  /** Gives the reason if the callee refuses it. A person's answer goes on in their name. */
  private send(
    { place, terms, held }: OpenCall,
    news: CalleeNews,
    given: Content | Answer,
  ): Promise<string | undefined> {
    const { operations, callees, from, run, trace } = this.parts;
    const { parts, caller } = isAnswer(given)
      ? { parts: given.message.parts, caller: given.caller }
      : { parts: given, caller: from.caller };
    const answer = { parts: toParts(parts), caller, asOf: news.version, trace: trace() };
    const deliver = (callee: CalleeRef): Promise<void> =>
      untilAvailable(
        () => callees.answer(from, callee, answer),
        () => !run.isOver,
      );
    return operations.request(place, { name: `${terms.name} (answer)`, kind: 'call', held }, async (operation) => {
      const value = await uncontained(() => deliver(news.callee)).then(
        () => undefined,
        (error: unknown) => (error instanceof A2aError ? refusalOf(error) : Promise.reject(error as Error)),
      );
      operations.record(place, operation, { value });
    }).result as Promise<string | undefined>;
  }

  private lend(taskId: string, target: AgentExecutor): () => void {
    if (this.parts.run.isOver) return () => undefined;
    const end = this.parts.lend(taskId, target);
    const takeBack = (): void => {
      if (this.loans.delete(takeBack)) end();
    };
    this.loans.add(takeBack);
    return takeBack;
  }
}

function refusalOf({ reason, message }: A2aError): string {
  return reason === 'TASK_NOT_FOUND' || reason === 'PERMISSION_DENIED'
    ? 'its sender may not answer the agent that asks.'
    : message;
}

function isAnswer(given: Content | Answer): given is Answer {
  return isJsonObject(given) && 'message' in given && 'caller' in given;
}

function checkTarget(name: string, target: unknown): void {
  if (typeof target === 'string' ? target !== '' : isRemote(target)) return;
  throw new AgentMisuse(`The target of call "${name}" must be a name in "agents", or a remoteAgent(url)`);
}

function checkContextId(contextId: unknown, whose: string): void {
  if (typeof contextId !== 'string' || contextId === '' || !contextId.isWellFormed())
    throw new AgentMisuse(`contextId of ${whose} must be a text that is not empty`);
  asMisuse(() => checkId(contextId, `contextId of ${whose}`));
}
