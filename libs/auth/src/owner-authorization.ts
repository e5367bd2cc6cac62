import type { Caller, ListScope, TaskAuthorizationProvider, TaskRef } from '@a2a/runtime';

/** Any authenticated caller may create tasks, and only a task's owner may see or change it. */
export class OwnerAuthorization implements TaskAuthorizationProvider {
  checkCreate(): boolean {
    return true;
  }

  checkRead(caller: Caller, task: TaskRef): boolean {
    return task.owner === caller.id;
  }

  checkWrite(caller: Caller, task: TaskRef): boolean {
    return task.owner === caller.id;
  }

  listScope(caller: Caller): ListScope {
    return { owners: [caller.id] };
  }
}
