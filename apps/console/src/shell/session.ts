import { useEffect, useMemo, useState } from 'preact/hooks';
import { QueryClient } from '@tanstack/preact-query';
import { Api } from '../api.js';
import { linkTo } from '../route.js';
import { keyIn } from '../typed-input.js';

/** In sessionStorage, so the key outlives a reload but not the tab. */
const STORED = 'a2a-operator-key';

/** Polling is the retry. A browser that is offline may still reach loopback. */
const BEHAVIOUR = { retry: false, networkMode: 'always' } as const;

export interface Session {
  readonly api: Api | undefined;
  /** What was read with a key is forgotten with it. */
  readonly cache: QueryClient;
  /** Why the last key was given up. */
  readonly refusal: string | undefined;
  readonly signIn: (key: string) => void;
  readonly signOut: (refusal?: string) => void;
}

export function useSession(): Session {
  const [key, setKey] = useState(currentKey);
  const [refusal, setRefusal] = useState<string>();
  useEffect(() => {
    const follow = (): void => setKey(currentKey());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  const actions = useMemo(() => {
    const signIn = (given: string): void => {
      sessionStorage.setItem(STORED, given);
      setKey(given);
    };
    const signOut = (reason?: string): void => {
      sessionStorage.removeItem(STORED);
      setKey(undefined);
      setRefusal(reason);
    };
    return { signIn, signOut };
  }, []);
  const access = useMemo(
    () => ({
      api: key ? new Api(key, actions.signOut) : undefined,
      cache: new QueryClient({ defaultOptions: { queries: BEHAVIOUR, mutations: BEHAVIOUR } }),
    }),
    [key, actions],
  );
  return { refusal, ...access, ...actions };
}

/** A key in the link is taken out of the address, so that no link which is shared from here holds it. */
function currentKey(): string | undefined {
  if (location.hash.startsWith('#key=')) {
    sessionStorage.setItem(STORED, new URLSearchParams(location.hash.slice(1)).get('key') ?? '');
    history.replaceState(null, '', linkTo('cluster'));
  }
  return keyIn(sessionStorage.getItem(STORED) ?? '');
}
