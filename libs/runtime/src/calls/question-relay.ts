import type { JsonValue } from '@bufbuild/protobuf';
import { A2aError, isJsonObject, type Part } from '@a2a/protocol';
import type { Answer, CallOptions, Content, Question } from '../agent/agent.js';
import { AgentMisuse, toParts } from '../agent/content.js';
import type { PendingOutcome } from '../journal/pending-outcome.js';
import { storedError } from '../journal/stored-error.js';
import type { Outcome } from '../log/note.js';
import { untilAvailable } from '../timing/retry.js';
import { readable, uncontained } from '../turns/containment.js';
import type { Place } from '../turns/place.js';
import type { Asking, TurnQuestions } from '../waits/turn-questions.js';
import type { CallParts } from './call-stretch.js';
import type { CalleeNews } from './callee-news.js';
import type { CalleeAnswer } from './callees.js';

const SILENT_QUESTION = [{ text: 'More input is needed.' }];

export interface AskedCall {
  readonly name: string;
  readonly place: Place;
  readonly held: PendingOutcome;
  readonly onQuestion: CallOptions['onQuestion'];
}

type Reply = Pick<CalleeAnswer, 'parts' | 'caller'>;

/** Gets one question of a callee's answered, by `onQuestion` or by the caller's own client, until the callee moves past it. */
export class QuestionRelay {
  private isOver = false;
  private readonly askings: Asking[] = [];
  private endConsulting: (() => void) | undefined;

  constructor(
    private readonly parts: CallParts,
    private readonly questions: TurnQuestions,
    private readonly call: AskedCall,
    private readonly news: CalleeNews,
  ) {}

  /** Rejects if the call cannot go on. */
  async relay(question: Question): Promise<void> {
    const { name, onQuestion } = this.call;
    try {
      const own = onQuestion && (await this.consult(() => onQuestion(question)));
      const refusal = own && this.isOn() ? await this.send(own) : undefined;
      if (!own) await this.passUp(question);
      if (refusal === undefined) return;
      const error = new Error(`Call "${name}" could not be answered: ${refusal}`);
      throw Object.assign(error, { name: 'CallFailed', task: question.task });
    } catch (error) {
      if (!this.isOver) throw error;
    }
  }

  end(): void {
    this.isOver = true;
    this.endConsulting?.();
    for (const { withdraw } of this.askings) withdraw();
  }

  private isOn(): boolean {
    return !this.isOver && this.call.place.state === 'open';
  }

  /** An answer that the callee refuses leaves its question open, for someone who may answer it. */
  private async passUp({ message, task }: Question): Promise<void> {
    const { name, place, held } = this.call;
    for (let parts: Part[] = message?.parts ?? SILENT_QUESTION; this.isOn();) {
      const terms = { name, parts, state: task.status.state, held };
      const answer = (await this.noting(() => this.questions.ask(place, terms)).result) as Answer | undefined;
      const refusal = answer && this.isOn() ? await this.send(this.replyOf(answer)) : undefined;
      if (refusal === undefined) return;
      parts = [{ text: `The answer was refused: ${refusal}` }, ...(message?.parts ?? [])];
    }
  }

  /**
   * `onQuestion` may take any time, so what it gives is the outcome of an operation that begins with the question.
   * A re-run calls it again, for the sake of the operations inside it, but goes on from the outcome on record.
   */
  private consult(onQuestion: () => unknown): Promise<Reply | undefined> {
    const { operations, run } = this.parts;
    const { name, place, held } = this.call;
    const { result } = operations.request(
      place,
      { name: `${name} (onQuestion)`, kind: 'call', held },
      async (operation) => {
        // The run is kept while the agent thinks about its answer, unless it does so by waiting.
        place.scope.wait(operation, { kind: 'call', needsRun: () => !isWaiting() });
        const given = await Promise.race([outcome, ended]);
        if (run.isOver) run.noteLateCode();
        operations.record(place, operation, given);
      },
    );
    const isWaiting = place.scope.watchForWaits();
    const ended = new Promise<Outcome>((resolve) => (this.endConsulting = (): void => resolve({})));
    const outcome = this.outcomeOf(onQuestion);
    return result as Promise<Reply | undefined>;
  }

  private async outcomeOf(onQuestion: () => unknown): Promise<Outcome> {
    try {
      const given = (await this.noting(onQuestion)) as Content | Answer | null | undefined;
      return given === undefined || given === null ? {} : { value: this.replyOf(given) as unknown as JsonValue };
    } catch (error) {
      if (error instanceof AgentMisuse)
        this.parts.run.fault(new AgentMisuse(`onQuestion of call "${this.call.name}": ${error.message}`));
      return { failure: storedError(readable(error)) };
    }
  }

  /** The questions that `work` asks at once are withdrawn when the callee no longer needs their answer. */
  private noting<T>(work: () => T): T {
    this.questions.onAsk = (asking): unknown => this.askings.push(asking);
    try {
      return work();
    } finally {
      this.questions.onAsk = undefined;
    }
  }

  /** A person's answer goes on in their name. */
  private replyOf(given: Content | Answer): Reply {
    if (isAnswer(given)) return { parts: toParts(given.message.parts), caller: given.caller };
    return { parts: toParts(given), caller: this.parts.from.caller };
  }

  /** Gives the reason if the callee refuses it. */
  private send(reply: Reply): Promise<string | undefined> {
    const { operations, callees, from, run, trace } = this.parts;
    const { name, place, held } = this.call;
    const { callee, version: asOf } = this.news;
    const deliver = (): Promise<void> => callees.answer(from, callee, { ...reply, asOf, trace: trace() });
    return operations.request(place, { name: `${name} (answer)`, kind: 'call', held }, async (operation) => {
      const value = await uncontained(() => untilAvailable(deliver, () => !run.isOver)).then(
        () => undefined,
        (error: unknown) => (error instanceof A2aError ? refusalOf(error) : Promise.reject(error as Error)),
      );
      operations.record(place, operation, { value });
    }).result as Promise<string | undefined>;
  }
}

function refusalOf({ reason, message }: A2aError): string {
  const isDenied = reason === 'TASK_NOT_FOUND' || reason === 'PERMISSION_DENIED';
  return isDenied ? 'its sender may not answer the agent that asks.' : message;
}

function isAnswer(given: Content | Answer): given is Answer {
  return isJsonObject(given) && 'message' in given && 'caller' in given;
}
