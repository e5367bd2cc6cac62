import { afterAll, onTestFinished } from 'vitest';

/** Things to close, last first. */
export class Scope {
  closers = [];

  defer(close) {
    this.closers.push(close);
  }

  async close() {
    for (const close of this.closers.splice(0).reverse()) await close();
  }
}

export function suiteScope() {
  const scope = new Scope();
  afterAll(() => scope.close());
  return scope;
}

export function testScope() {
  const scope = new Scope();
  onTestFinished(() => scope.close());
  return scope;
}
