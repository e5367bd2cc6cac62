import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { useQuery } from '@tanstack/preact-query';
import type { TasksReply } from '@a2a/console';
import type { AgentId, TaskSummary } from '@a2a/runtime';
import { every, useApi, type Wire } from '../api.js';
import { nameOrDefault } from '../format.js';
import { Holder, Name, StateBadge, TaskLink, Time } from '../parts/labels.js';
import { Empty, Loaded } from '../parts/states.js';
import { Pager, Table } from '../parts/table.js';
import { linkTo, type Route } from '../route.js';
import { Filters, Lookup } from './task-forms.js';

const POLL_MS = 3000;

export function TasksView({ query }: Pick<Route, 'query'>): JSX.Element {
  const api = useApi();
  const { tenant, agent, caller, state, context, node, before } = query;
  const filters = { tenant, agent, caller, state, context, node };
  const page = useQuery({
    queryKey: ['tasks', filters, before],
    queryFn: () => api.get<Wire<TasksReply>>('tasks', { ...filters, before }),
    refetchInterval: every(POLL_MS),
  });
  // Kept while the next page loads, since someone may be stepping through them.
  const [agents, setAgents] = useState<readonly AgentId[]>([]);
  if (page.data && page.data.agents !== agents) setAgents(page.data.agents);
  const narrowed = (filter: object): string => linkTo('tasks', { ...filters, ...filter });
  const columns: Record<string, (task: Wire<TaskSummary>) => ComponentChildren> = {
    Task: ({ id }) => <TaskLink id={id} />,
    State: (task) => <StateBadge state={task.state} />,
    'Last status': ({ statusAt }) => <Time at={statusAt} />,
    Tenant: (task) => <Name text={nameOrDefault(task.tenant)} />,
    ...(agents.some((id) => id.agent !== '') && {
      Agent: (task) => <Name text={nameOrDefault(task.agent)} href={narrowed({ agent: task.agent })} />,
    }),
    Caller: (task) => <Name text={task.caller} href={narrowed({ caller: task.caller })} />,
    Context: ({ contextId }) => <Name text={contextId} href={narrowed({ context: contextId })} />,
    'Runs on': (task) => <Holder {...task} />,
  };
  const isFiltered = Object.values(query).length > 0;
  return (
    <>
      <div class="heading">
        <h1>Tasks</h1>
        <Lookup />
      </div>
      <Filters filters={filters} agents={agents} />
      <Loaded query={page}>
        {({ tasks, next }) => (
          <>
            {tasks.length > 0 ? (
              <Table label="Tasks" items={tasks} keyOf={({ id }) => id} columns={columns} />
            ) : (
              <Empty>
                {isFiltered ? (
                  'No task matches.'
                ) : (
                  <>
                    There are no tasks yet. <a href={linkTo('try')}>Send the agent a message.</a>
                  </>
                )}
              </Empty>
            )}
            <Pager
              label="Pages"
              links={{ Newest: !!before && narrowed({}), Older: !!next && narrowed({ before: next }) }}
            />
          </>
        )}
      </Loaded>
    </>
  );
}
