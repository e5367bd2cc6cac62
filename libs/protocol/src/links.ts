// The keys of metadata by which tasks name each other.

/** In a callee's metadata: `{ taskId, agent }` of the task that called it. */
export const PARENT_LINK = 'urn:a2a-cluster:parent';
/** In a caller's metadata: `{ name, taskId, agent }` for each of its calls. */
export const CALLEES_LINK = 'urn:a2a-cluster:callees';
/** In the metadata of a task that an operator made: `{ taskId }` of the failed task that it runs again. */
export const RETRY_LINK = 'urn:a2a-cluster:retry-of';
/** In the metadata of a task that stands for one on another server: what is known of that one. */
export const REMOTE_LINK = 'urn:a2a-cluster:remote';
/** In a call's request: the context that its maker chose on the other server. */
export const REMOTE_CONTEXT = 'urn:a2a-cluster:remote-context';
/** In a call's request: how many calls lead to it. */
export const CALL_DEPTH = 'urn:a2a-cluster:depth';
