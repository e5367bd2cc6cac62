import { useQuery, type UseQueryResult } from '@tanstack/preact-query';
import type { ClusterReply } from '@a2a/console';
import { every, useApi, type Wire } from '../api.js';
import { type Cluster, withHistory } from './history.js';

const POLL_MS = 1000;

export function useCluster(): UseQueryResult<Cluster> {
  const api = useApi();
  return useQuery({
    queryKey: ['cluster'],
    async queryFn({ client, queryKey }) {
      const reply = await api.get<Wire<ClusterReply>>('cluster');
      return withHistory(reply, client.getQueryData<Cluster>(queryKey), Date.now());
    },
    refetchInterval: every(POLL_MS),
    structuralSharing: false,
  });
}
