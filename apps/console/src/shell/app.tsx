import type { JSX } from 'preact';
import { QueryClientProvider } from '@tanstack/preact-query';
import { ApiContext } from '../api.js';
import { Frame } from './frame.js';
import { useSession } from './session.js';
import { SignIn } from './sign-in.js';
import { THEMES, useTheme } from './theme.js';

export function App(): JSX.Element {
  const session = useSession();
  const [theme, setTheme] = useTheme();
  const { api, cache } = session;
  return (
    // A query that is mounted keeps the cache that it began with, so another key mounts all anew.
    <QueryClientProvider key={cache} client={cache}>
      {api ? (
        <ApiContext.Provider value={api}>
          <Frame>
            <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
              {THEMES.map((name) => (
                <option key={name} value={name}>
                  Theme: {name}
                </option>
              ))}
            </select>
            <button onClick={() => session.signOut()}>Sign out</button>
          </Frame>
        </ApiContext.Provider>
      ) : (
        <SignIn session={session} />
      )}
    </QueryClientProvider>
  );
}
