import type { JSX } from 'preact';
import { useQuery } from '@tanstack/preact-query';
import type { AgentCard } from '@a2a/protocol';
import { every, useApi } from '../api.js';
import { useCluster } from '../cluster/use-cluster.js';
import { nameOrDefault } from '../format.js';
import { Loaded } from '../parts/states.js';
import { linkTo, type Route } from '../route.js';
import { CardView } from './card-view.js';
import { ConversationView } from './conversation-view.js';
import type { Conversation } from './use-conversation.js';

const POLL_MS = 10_000;

export function TryItView({ query, conversation }: Pick<Route, 'query'> & { conversation: Conversation }): JSX.Element {
  const cluster = useCluster();
  const addresses = cluster.data?.addresses ?? [];
  // A2A calls an agent's address its tenant.
  const tenant = query.tenant ?? conversation.tenant ?? addresses[0];
  return (
    <>
      <div class="heading">
        <h1>Try it</h1>
        {addresses.length > 1 && (
          <label class="row">
            Address
            <select
              value={tenant}
              onChange={(event) => (location.hash = linkTo('try', { tenant: event.currentTarget.value }))}
            >
              {addresses.map((name) => (
                <option key={name} value={name}>
                  {nameOrDefault(name)}
                </option>
              ))}
            </select>
          </label>
        )}
      </div>
      {tenant === undefined ? (
        <Loaded query={cluster}>{() => null}</Loaded>
      ) : (
        <Agent tenant={tenant} conversation={conversation} />
      )}
    </>
  );
}

function Agent({ tenant, conversation }: { tenant: string; conversation: Conversation }): JSX.Element {
  const api = useApi();
  const query = useQuery({
    queryKey: ['card', tenant],
    queryFn: () => api.get<AgentCard>('agent/card', { tenant }),
    refetchInterval: every(POLL_MS),
  });
  return (
    <Loaded query={query}>
      {(card) => (
        <div class="split">
          <ConversationView conversation={conversation} tenant={tenant} card={card} />
          <CardView card={card} />
        </div>
      )}
    </Loaded>
  );
}
