import type { ComponentChildren, JSX } from 'preact';
import { useMutation, useQuery, useQueryClient } from '@tanstack/preact-query';
import type { RetryReply, WebhooksReply } from '@a2a/console';
import type { WebhookSummary } from '@a2a/runtime';
import { every, useApi, type Wire } from '../api.js';
import { useCluster } from '../cluster/use-cluster.js';
import { formatNumber, plural, nameOrDefault } from '../format.js';
import { ConfirmButton } from '../parts/confirm-button.js';
import { focusView } from '../parts/focus.js';
import { Name, TaskLink, Time } from '../parts/labels.js';
import { Empty, Loaded, Problem } from '../parts/states.js';
import { Pager, Table } from '../parts/table.js';
import { linkTo, type Route } from '../route.js';

const POLL_MS = 2000;

type Webhook = Wire<WebhookSummary>;
type Columns = Record<string, (webhook: Webhook) => ComponentChildren>;

const COMMON: Columns = {
  Task: ({ taskId }) => <TaskLink id={taskId} short />,
  Config: ({ configId }) => <Name text={configId} />,
  Tenant: ({ tenant }) => <Name text={nameOrDefault(tenant)} />,
  Caller: ({ caller }) => <Name text={caller} />,
  Behind: ({ behind }) => plural(behind, 'event'),
  Failures: ({ failures }) => formatNumber(failures),
  'Last error': ({ lastError }) => <span class="wraps">{lastError ?? '–'}</span>,
};

const BACKLOG: Columns = {
  ...COMMON,
  'Next attempt': ({ node, at }) =>
    node ? (
      <>
        now, on <code>{node}</code>
      </>
    ) : (
      <Time at={at} />
    ),
};

export function WebhooksView({ query }: Pick<Route, 'query'>): JSX.Element {
  const api = useApi();
  const client = useQueryClient();
  const cluster = useCluster().data;
  const retry = useMutation({
    mutationFn: (letter: Webhook | 'all') =>
      letter === 'all'
        ? api.post<RetryReply>('webhooks/retry-all')
        : api.post<RetryReply>('webhooks/retry', { task: letter.taskId, config: letter.configId }),
    onMutate: focusView,
    onSettled: () => client.invalidateQueries(),
  });
  const deadLetters: Columns = {
    ...COMMON,
    Paused: ({ at }) => <Time at={at} />,
    Action: (letter) => (
      <button disabled={retry.isPending} onClick={() => retry.mutate(letter)}>
        Retry
      </button>
    ),
  };
  return (
    <>
      <h1>Webhooks</h1>
      <Problem message={retry.error?.message} />
      {retry.data && (
        <p role="status" class="notice good">
          Resumed {plural(retry.data.retried, 'webhook')}. Delivery goes on from where it stopped.
        </p>
      )}
      <div class="heading">
        <h2>Dead letters {cluster && <span class="muted">{formatNumber(cluster.deadLetters)}</span>}</h2>
        {!!cluster?.deadLetters && (
          <ConfirmButton
            label="Retry all"
            question={`Resume ${plural(cluster.deadLetters, 'webhook')}? Receivers get all that they have missed.`}
            disabled={retry.isPending}
            onConfirm={() => retry.mutate('all')}
          />
        )}
      </div>
      <List which="dead" label="Dead letters" columns={deadLetters} query={query} ifEmpty="No webhook is paused." />
      <h2>Backlog {cluster && <span class="muted">{formatNumber(cluster.waitingWebhooks)}</span>}</h2>
      <List which="waiting" label="Backlog" columns={BACKLOG} query={query} ifEmpty="No webhook is waiting." />
    </>
  );
}

interface ListProps extends Pick<Route, 'query'> {
  readonly which: 'dead' | 'waiting';
  readonly label: string;
  readonly columns: Columns;
  readonly ifEmpty: string;
}

function List({ which, label, columns, query, ifEmpty }: ListProps): JSX.Element {
  const api = useApi();
  const page = Number(query[which] ?? 0);
  const list = useQuery({
    queryKey: ['webhooks', which, page],
    queryFn: () => api.get<Wire<WebhooksReply>>('webhooks', { which, page }),
    refetchInterval: every(POLL_MS),
  });
  const linkToPage = (other: number): string => linkTo('webhooks', { ...query, [which]: other || undefined });
  return (
    <Loaded query={list}>
      {({ webhooks, hasMore }) => (
        <>
          {webhooks.length > 0 ? (
            <Table
              label={label}
              items={webhooks}
              keyOf={({ taskId, configId }) => taskId + configId}
              columns={columns}
            />
          ) : (
            <Empty>{page > 0 ? 'This page is past the end.' : ifEmpty}</Empty>
          )}
          <Pager
            label={`Pages: ${label}`}
            links={{ Previous: page > 0 && linkToPage(page - 1), Next: hasMore && linkToPage(page + 1) }}
          />
        </>
      )}
    </Loaded>
  );
}
