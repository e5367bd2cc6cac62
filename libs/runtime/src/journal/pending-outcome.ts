/** A promise that knows whether anything has waited for it. */
class Watched<T> extends Promise<T> {
  static override readonly [Symbol.species] = Promise;
  isObserved = false;
  onObserved: (() => void) | undefined;

  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.isObserved = true;
    this.onObserved?.();
    return super.then(onValue, onError);
  }
}

/**
 * The promise that an agent gets for an operation. Node would report its failure as unhandled even when the agent is
 * only awaiting another step first, so that judgement is left until the scope ends.
 */
export class PendingOutcome {
  resolve!: (value: unknown) => void;
  private rejectPromise!: (error: unknown) => void;
  readonly promise = new Watched<unknown>((resolve, reject) => {
    this.resolve = resolve;
    this.rejectPromise = reject;
  });

  reject(error: unknown): void {
    void Promise.prototype.then.call(this.promise, undefined, () => undefined);
    this.rejectPromise(error);
  }
}
