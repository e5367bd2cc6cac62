import { isInterrupted, isTerminal, type LogEvent, type Message, type TaskState } from '@a2a/protocol';

/** Follows a task's state through its events, without the cost of building the task. */
export class TaskProgress {
  state: TaskState = 'TASK_STATE_SUBMITTED';
  reply: Message | undefined;
  private held = false;
  private holdsNext = false;

  static of(events: Iterable<LogEvent>): TaskProgress {
    const progress = new TaskProgress();
    for (const event of events) progress.apply(event);
    return progress;
  }

  apply(event: LogEvent): void {
    const { kind } = event;
    if (kind === 'artifactUpdate') return;
    const { statusUpdate, task, message } = event.value;
    const status = (statusUpdate ?? task)?.status;
    if (status) {
      this.state = status.state;
      this.held = this.holdsNext;
    } else if (message) {
      this.state = 'TASK_STATE_COMPLETED';
      this.reply = message;
    }
    this.holdsNext = kind === 'hold';
  }

  get isTerminal(): boolean {
    return isTerminal(this.state);
  }

  get needsCaller(): boolean {
    return isInterrupted(this.state);
  }

  get isTurnOver(): boolean {
    return this.isTerminal || (this.needsCaller && !this.held);
  }
}
