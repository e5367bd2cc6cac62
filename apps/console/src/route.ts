import { useEffect, useState } from 'preact/hooks';

export type Query = Readonly<Record<string, string | number | undefined>>;

/** All of a view's state is in the URL's fragment, so any view can be shared as a link. */
export interface Route {
  readonly view: string;
  readonly id: string | undefined;
  readonly query: Readonly<Partial<Record<string, string>>>;
}

export function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs).toString()}` : path;
}

export function linkTo(path: string, query: Query = {}): string {
  return `#/${withQuery(path, query)}`;
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  const [, view, id, query] = /^#\/([^/?]*)\/?([^/?]*)[^?]*(.*)$/.exec(hash) ?? [];
  return { view: view || 'cluster', id: id || undefined, query: Object.fromEntries(new URLSearchParams(query)) };
}
