import type { ComponentChildren, JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { ClusterView } from '../cluster/cluster-view.js';
import { useCluster } from '../cluster/use-cluster.js';
import { formatNumber } from '../format.js';
import { focusView } from '../parts/focus.js';
import { Badge } from '../parts/labels.js';
import { Empty } from '../parts/states.js';
import { linkTo, type Route, useRoute } from '../route.js';
import { TaskView } from '../task/task-view.js';
import { TasksView } from '../tasks/tasks-view.js';
import { TryItView } from '../try-it/try-it-view.js';
import { type Conversation, useConversation } from '../try-it/use-conversation.js';
import { WebhooksView } from '../webhooks/webhooks-view.js';

const VIEWS = new Map([
  ['cluster', 'Cluster'],
  ['tasks', 'Tasks'],
  ['webhooks', 'Webhooks'],
  ['try', 'Try it'],
]);

/** What stays while the views change: the navigation, the charts' history and the conversation. */
export function Frame({ children: controls }: { children: ComponentChildren }): JSX.Element {
  const route = useRoute();
  const cluster = useCluster().data;
  const conversation = useConversation();
  const { view, id, query } = route;
  const page = [query.before, query.dead, query.waiting].join();
  useEffect(() => {
    document.title = `${id ?? VIEWS.get(view) ?? 'Not found'} · a2a-cluster`;
    focusView();
    scrollTo(0, 0);
  }, [view, id, page]);
  return (
    <>
      <header class="top">
        <span class="brand">
          <img src="icon.svg" alt="" /> a2a-cluster
        </span>
        <nav aria-label="Views">
          {Array.from(VIEWS, ([name, title]) => (
            <a key={name} href={linkTo(name)} aria-current={name === view ? 'page' : undefined}>
              {title}
              {name === 'webhooks' && !!cluster?.deadLetters && (
                <Badge tone="bad">{formatNumber(cluster.deadLetters)} dead</Badge>
              )}
            </a>
          ))}
        </nav>
        {cluster && (
          <span class="muted">
            Served by <code>{cluster.servedBy}</code>
          </span>
        )}
        {controls}
      </header>
      <main tabIndex={-1} class="stack">
        <View route={route} conversation={conversation} />
      </main>
    </>
  );
}

function View({ route: { view, id, query }, conversation }: { route: Route; conversation: Conversation }): JSX.Element {
  if (view === 'cluster') return <ClusterView />;
  if (view === 'tasks') return id ? <TaskView key={id} id={id} /> : <TasksView query={query} />;
  if (view === 'webhooks') return <WebhooksView query={query} />;
  if (view === 'try') return <TryItView query={query} conversation={conversation} />;
  return (
    <>
      <h1>Not found</h1>
      <Empty>The console has no such page.</Empty>
    </>
  );
}
