import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { createInterface } from 'node:readline';

const KEPT_LINES = 20_000;

/** A child process whose output can be waited for, and which does not outlive this one. */
export class Child {
  readonly lines: string[] = [];
  /** Resolves with the exit code, or null after a signal. */
  readonly exited: Promise<number | null>;
  private readonly process: ChildProcess;
  private readonly output = new EventEmitter<{ line: [string] }>().setMaxListeners(0);

  constructor(
    private readonly command: string,
    args: readonly string[],
    options: SpawnOptions = {},
    lastSignal: NodeJS.Signals = 'SIGKILL',
  ) {
    this.process = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    const onExit = (): void => {
      this.signal(lastSignal);
    };
    process.setMaxListeners(process.getMaxListeners() + 1).on('exit', onExit);
    for (const input of [this.process.stdout, this.process.stderr]) {
      if (input) createInterface({ input }).on('line', this.keep.bind(this));
    }
    this.process.on('error', (error) => {
      this.keep(error.message);
    });
    this.exited = new Promise((resolve) => {
      this.process.once('close', (code) => {
        process.off('exit', onExit).setMaxListeners(process.getMaxListeners() - 1);
        resolve(code);
      });
    });
  }

  get pid(): number {
    return this.process.pid ?? 0;
  }

  /** The signal that ended it, if one did. */
  get endedBy(): NodeJS.Signals | null {
    return this.process.signalCode;
  }

  onLine(listener: (line: string) => void): void {
    this.output.on('line', listener);
  }

  /** The first line, past or to come, that has `text` in it. Rejects with the last output if the process ends first. */
  lineWith(text: string): Promise<string> {
    return new Promise((resolve, reject) => {
      const check = (line: string): void => {
        if (!line.includes(text)) return;
        this.output.off('line', check);
        resolve(line);
      };
      this.output.on('line', check);
      this.lines.forEach(check);
      void this.exited.then(() => {
        reject(this.failure());
      });
    });
  }

  async succeeded(): Promise<void> {
    if ((await this.exited) !== 0) throw this.failure();
  }

  signal(signal: NodeJS.Signals): void {
    this.process.kill(signal);
  }

  stop(signal: NodeJS.Signals): Promise<number | null> {
    this.signal(signal);
    return this.exited;
  }

  private keep(line: string): void {
    if (this.lines.push(line) > KEPT_LINES) this.lines.splice(0, KEPT_LINES / 2);
    this.output.emit('line', line);
  }

  private failure(): Error {
    return new Error(`${this.command} ended:\n${this.lines.slice(-20).join('\n')}`);
  }
}
