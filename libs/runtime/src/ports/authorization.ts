import type { SecurityScheme, TaskOperation } from '@a2a/protocol';

export type Awaitable<T> = T | Promise<T>;

/** Stored with each turn, so it must be JSON and hold no secret. */
export interface Caller {
  /** Unique within the tenant. It becomes the owner of the caller's tasks. */
  readonly id: string;
  /** Absent or empty for the default tenant. */
  readonly tenant?: string;
  readonly scopes?: readonly string[];
}

export interface Credentials {
  /** An HTTP header or gRPC metadata entry, by its lower-case name. */
  header(name: string): string | undefined;
}

export interface Authenticator {
  /** What the agent card says about it, by scheme name. */
  readonly securitySchemes: Readonly<Record<string, SecurityScheme>>;
  /** Undefined passes the request to the next authenticator. */
  authenticate(credentials: Credentials): Awaitable<Caller | undefined>;
}

export interface TaskRef {
  readonly id: string;
  readonly tenant: string;
  /** Empty for an id that names no task: it is asked about too, so that a failing provider reveals nothing. */
  readonly owner: string;
  readonly contextId: string;
}

/** Whose tasks a caller may list, within their tenant. */
export type ListScope = { readonly owners: readonly string[] } | { readonly allOwners: true };

/** Only `true` allows. An error or a time-out refuses the request as retryable. */
export interface TaskAuthorizationProvider {
  /** Asked before a new task, a webhook sent with it, and the extended card. */
  checkCreate(caller: Caller, operation: TaskOperation): Awaitable<boolean>;
  /** Asked for every operation on a task. A task that fails it does not exist for the caller. */
  checkRead(caller: Caller, task: TaskRef, operation: TaskOperation): Awaitable<boolean>;
  /** Asked after `checkRead`, for operations that change the task or its webhooks. */
  checkWrite(caller: Caller, task: TaskRef, operation: TaskOperation): Awaitable<boolean>;
  /** False refuses the listing. */
  listScope(caller: Caller, operation: TaskOperation): Awaitable<ListScope | false>;
}
