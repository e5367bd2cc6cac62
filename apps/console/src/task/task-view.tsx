import type { JSX } from 'preact';
import { useMutation, useQuery, type UseQueryResult } from '@tanstack/preact-query';
import type { TaskReply } from '@a2a/console';
import type { Message } from '@a2a/protocol';
import { every, useApi, type Wire } from '../api.js';
import { Artifacts, Messages } from '../content/content.js';
import { formatDivergence, formatNumber, nameOrDefault } from '../format.js';
import { ConfirmButton } from '../parts/confirm-button.js';
import { focusView } from '../parts/focus.js';
import { Facts, Holder, Name, StateBadge, TaskLink, Time } from '../parts/labels.js';
import { Empty, Loaded, Problem } from '../parts/states.js';
import { linkTo } from '../route.js';
import { recordAfter, type TaskRecord } from './task-record.js';
import { Timeline } from './timeline.js';

const RUNNING_POLL_MS = 250;
/** Webhook attempts, or another turn, may still come. */
const RESTING_POLL_MS = 1500;

function useTask(id: string): UseQueryResult<TaskRecord> {
  const api = useApi();
  return useQuery({
    queryKey: ['task', id],
    async queryFn({ client, queryKey }) {
      const before = client.getQueryData<TaskRecord>(queryKey);
      const query = { after: before?.version };
      return recordAfter(before, await api.get<Wire<TaskReply>>(`tasks/${encodeURIComponent(id)}`, query));
    },
    refetchInterval: (query) => every(query.state.error ? RESTING_POLL_MS : pauseAfter(query.state.data))(query),
    structuralSharing: false,
    gcTime: 0,
  });
}

function pauseAfter(record: TaskRecord | undefined): number {
  if (record && record.version < record.task.version) return 1;
  return record?.task.node || record?.task.queued ? RUNNING_POLL_MS : RESTING_POLL_MS;
}

export function TaskView({ id }: { id: string }): JSX.Element {
  const api = useApi();
  const query = useTask(id);
  const cancel = useMutation({
    mutationFn: () => api.post(`tasks/${encodeURIComponent(id)}/cancel`),
    onMutate: focusView,
    onSettled: () => query.refetch(),
  });
  const task = query.data?.task;
  return (
    <>
      <div class="heading">
        <div class="row">
          <h1>
            Task <code>{id}</code>
          </h1>
          <span role="status">{task && <StateBadge state={task.state} />}</span>
        </div>
        {task && !task.finished && (
          <ConfirmButton
            label="Cancel task"
            question="Cancel this task? That is final, and its caller is told that an operator did it."
            disabled={cancel.isPending}
            onConfirm={() => cancel.mutate()}
          />
        )}
      </div>
      <Problem message={cancel.error?.message} />
      <Loaded query={query}>{(record) => <TaskBody {...record} />}</Loaded>
    </>
  );
}

function TaskBody(record: TaskRecord): JSX.Element {
  const { task, version, history, artifacts, retriedAs } = record;
  const { tenant, agent, caller, contextId: context } = task;
  const facts = {
    Tenant: <Name text={nameOrDefault(tenant)} href={linkTo('tasks', { tenant })} />,
    ...(agent && { Agent: <Name text={agent} href={linkTo('tasks', { tenant, agent })} /> }),
    Caller: <Name text={caller} href={linkTo('tasks', { tenant, caller })} />,
    Context: <Name text={context} href={linkTo('tasks', { tenant, context })} />,
    'Last status update': <Time at={task.statusAt} />,
    'Runs on': <Holder {...task} />,
    ...(retriedAs && { 'Run again as': <TaskLink id={retriedAs} /> }),
    Events: `${version < task.version ? `read ${formatNumber(version)} of ` : ''}${formatNumber(task.version)}`,
  };
  return (
    <>
      <div class="panel padded">
        <Facts facts={facts} />
      </div>
      {task.parkedOn && (
        <p class="notice plain">
          The turn is parked, because the agent's code no longer fits it: {formatDivergence(task.parkedOn)}. It goes on
          once a node with the earlier code starts.
        </p>
      )}
      {task.hidden && (
        <p class="notice plain">
          No caller sees this task: {task.finished ? 'the agent replied directly' : 'the agent has emitted nothing yet'}
          .
        </p>
      )}
      <div class="split">
        <section class="stack">
          <h2>Timeline</h2>
          {history && <PrunedHistory history={history} />}
          {(!history || record.story.rows.length > 0) && <Timeline {...record} />}
        </section>
        <section class="stack beside" aria-label="Artifacts" tabIndex={0}>
          <h2>Artifacts</h2>
          {artifacts.size === 0 && <Empty>{task.finished ? 'It made none.' : 'None yet.'}</Empty>}
          <Artifacts artifacts={artifacts.values()} growing={task.node !== null} />
        </section>
      </div>
    </>
  );
}

function PrunedHistory({ history }: { history: readonly Message[] }): JSX.Element {
  return (
    <>
      <p class="notice plain">
        Its events older than <code>A2A_LOG_RETENTION_MS</code> were pruned. Their messages remain.
      </p>
      <Messages messages={history} />
    </>
  );
}
