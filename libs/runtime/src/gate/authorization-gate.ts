import {
  A2aError,
  type Requests,
  type SendRequest,
  type TaskOperation,
  taskNotFound,
  unavailable,
} from '@a2a/protocol';
import type { Awaitable, Caller, ListScope, TaskAuthorizationProvider, TaskRef } from '../ports/authorization.js';
import type { Telemetry } from '../ports/metrics.js';
import type { TaskHead, TaskStore } from '../ports/task-store.js';
import { withDeadline } from '../timing/deadline.js';

export interface SendGrant {
  /** The task that the message continues, if any. */
  readonly task: TaskHead | undefined;
  readonly references: readonly TaskHead[];
}

/** What the gate hands the handler for each operation. The handler looks up no task by a caller's id itself. */
export interface Grants {
  SendMessage: SendGrant;
  SendStreamingMessage: SendGrant;
  GetTask: TaskHead;
  ListTasks: ListScope;
  CancelTask: TaskHead;
  SubscribeToTask: TaskHead;
  CreateTaskPushNotificationConfig: TaskHead;
  GetTaskPushNotificationConfig: TaskHead;
  ListTaskPushNotificationConfigs: TaskHead;
  DeleteTaskPushNotificationConfig: TaskHead;
  GetExtendedAgentCard: undefined;
}

export interface Access {
  readonly caller: Caller;
  readonly tenant: string;
  /** The name of the agent that is addressed. It is empty for the tenant's default agent. */
  readonly agent: string;
  readonly operation: TaskOperation;
  readonly traceId?: string | undefined;
}

type Rules = { [Op in TaskOperation]: (request: Requests[Op], access: Access) => Promise<Grants[Op]> };

/** Asks the TaskAuthorizationProvider before every operation. Anything but a timely `true` is a refusal. */
export class AuthorizationGate {
  private readonly rules: Rules = {
    SendMessage: (request, access) => this.send(request, access),
    SendStreamingMessage: (request, access) => this.send(request, access),
    GetTask: ({ id }, access) => this.read(id, access),
    ListTasks: (_request, access) => this.list(access),
    CancelTask: ({ id }, access) => this.write(id, access),
    SubscribeToTask: ({ id }, access) => this.read(id, access),
    CreateTaskPushNotificationConfig: ({ taskId }, access) => this.write(taskId, access),
    GetTaskPushNotificationConfig: ({ taskId }, access) => this.read(taskId, access),
    ListTaskPushNotificationConfigs: ({ taskId }, access) => this.read(taskId, access),
    DeleteTaskPushNotificationConfig: ({ taskId }, access) => this.write(taskId, access),
    GetExtendedAgentCard: (_request, access) => this.create(access),
  };

  constructor(
    private readonly provider: TaskAuthorizationProvider | undefined,
    private readonly store: Pick<TaskStore, 'findHeads' | 'reserveContext'>,
    private readonly timeoutMs: number,
    private readonly telemetry: Telemetry,
  ) {}

  /** Routing is not authorization, whatever the provider would say. */
  checkTenant(access: Access): void {
    if (access.caller.tenant !== access.tenant) throw this.deny(access, outsiderTo(access.tenant));
  }

  /** For an address that may have meant another tenant, or an agent that the caller's own does not have. */
  refuseAddress(access: Access): A2aError {
    return this.deny(access, `${outsiderTo(access.tenant)}, and no agent has that address`);
  }

  /** Whether `checkCreate` allows it. A no is not a denial, since the caller has only asked what they may use. */
  async mayCreate(access: Access): Promise<boolean> {
    const { caller, operation, agent } = access;
    return (await this.ask(access, (provider) => provider.checkCreate(caller, operation, agent))) === true;
  }

  authorize<Op extends TaskOperation>(operation: Op, request: Requests[Op], access: Access): Promise<Grants[Op]> {
    return this.rules[operation](request, access);
  }

  /** For a task that the caller reached by a retry, or was let into some time ago. */
  async confirmRead(task: TaskRef, access: Access): Promise<void> {
    if (!(await this.mayRead(task, access))) throw this.hide(task.id, access);
  }

  private async send({ message, configuration }: SendRequest, access: Access): Promise<SendGrant> {
    const task = await (message.taskId ? this.write(message.taskId, access) : this.create(access));
    if (configuration?.taskPushNotificationConfig) {
      const registering = { ...access, operation: 'CreateTaskPushNotificationConfig' } as const;
      await (task ? this.confirmWrite(task, registering) : this.create(registering));
    }
    const references = message.referenceTaskIds ? await this.store.findHeads(message.referenceTaskIds) : [];
    for (const id of message.referenceTaskIds ?? []) await this.readAmong(references, id, access);
    if (!task && message.contextId) await this.enterContext(message.contextId, access);
    return { task, references };
  }

  /** Agents key their memory by context, so a context is its first user's. */
  async enterContext(id: string, access: Access): Promise<void> {
    const { caller, tenant, agent, operation } = access;
    const owner = await this.store.reserveContext(tenant, id, caller.id);
    if (owner === caller.id) return;
    const answer = await this.ask(access, (provider) =>
      provider.checkContext?.(caller, { id, tenant, agent, owner }, operation),
    );
    if (answer !== true) throw this.deny(access, 'This contextId belongs to another caller');
  }

  private async create(access: Access): Promise<undefined> {
    if (!(await this.mayCreate(access))) throw this.deny(access, `The caller is unauthorized for ${access.operation}`);
    return undefined;
  }

  private async read(taskId: string, access: Access): Promise<TaskHead> {
    // Only a reference may name the task of another agent.
    const heads = (await this.store.findHeads([taskId])).filter(({ agent }) => agent === access.agent);
    return this.readAmong(heads, taskId, access);
  }

  private async readAmong(heads: readonly TaskHead[], taskId: string, access: Access): Promise<TaskHead> {
    const head = heads.find(({ id, tenant, hidden }) => id === taskId && tenant === access.tenant && !hidden);
    // An unknown id takes the same path, or a provider's failure would tell which ids exist.
    const unknown = { id: taskId, tenant: access.tenant, agent: access.agent, owner: '', contextId: '' };
    const allowed = await this.mayRead(head ?? unknown, access);
    if (!head) throw taskNotFound(taskId);
    if (!allowed) throw this.hide(taskId, access);
    return head;
  }

  private async mayRead(task: TaskRef, access: Access): Promise<boolean> {
    return (
      (await this.ask(access, (provider) => provider.checkRead(access.caller, refOf(task), access.operation))) === true
    );
  }

  private async write(taskId: string, access: Access): Promise<TaskHead> {
    const head = await this.read(taskId, access);
    await this.confirmWrite(head, access);
    return head;
  }

  private async confirmWrite(task: TaskRef, access: Access): Promise<void> {
    const answer = await this.ask(access, (provider) =>
      provider.checkWrite(access.caller, refOf(task), access.operation),
    );
    if (answer !== true) throw this.deny(access, `The caller may read this task but not ${access.operation}`, task.id);
  }

  private async list(access: Access): Promise<ListScope> {
    const answer = await this.ask(access, (provider) =>
      provider.listScope(access.caller, access.operation, access.agent),
    );
    const { owners, allOwners } = Object(answer) as Record<string, unknown>;
    if (Array.isArray(owners) && owners.every((owner) => typeof owner === 'string')) return { owners };
    if (allOwners === true && owners === undefined) return { allOwners };
    throw this.deny(access, 'The caller is unauthorized for ListTasks');
  }

  // The answer is `unknown` because providers may be plain JavaScript.
  private async ask(
    access: Access,
    question: (provider: TaskAuthorizationProvider) => Awaitable<unknown>,
  ): Promise<unknown> {
    if (!this.provider)
      throw this.deny(access, 'This server has no TaskAuthorizationProvider, so it denies every request');
    try {
      const answer = question(this.provider);
      if (typeof answer === 'boolean') return answer;
      const timedOut = (): Error => new Error(`No answer within ${this.timeoutMs} ms`);
      return await withDeadline(Promise.resolve(answer), this.timeoutMs, timedOut);
    } catch (error) {
      this.telemetry.log.error({ err: error, ...fieldsOf(access) }, 'The TaskAuthorizationProvider failed');
      throw unavailable('Authorization could not be checked');
    }
  }

  private deny(access: Access, message: string, taskId?: string): A2aError {
    this.telemetry.metrics.denial('authorization');
    this.telemetry.log.warn({ ...fieldsOf(access), taskId, reason: message }, 'Denied');
    return new A2aError('PERMISSION_DENIED', message);
  }

  private hide(taskId: string, access: Access): A2aError {
    this.deny(access, 'The caller may not read this task', taskId);
    return taskNotFound(taskId);
  }
}

function outsiderTo(tenant: string): string {
  return `The caller does not belong to ${tenant === '' ? 'the default tenant' : `the tenant ${JSON.stringify(tenant)}`}`;
}

function refOf({ id, tenant, agent, owner, contextId }: TaskRef): TaskRef {
  return { id, tenant, agent, owner, contextId };
}

export function fieldsOf({ caller, ...fields }: Access): Record<string, unknown> {
  return { caller: caller.id, ...fields };
}
