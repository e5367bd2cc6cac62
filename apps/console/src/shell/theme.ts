import { useLayoutEffect, useState } from 'preact/hooks';

const STORED = 'a2a-theme';

export const THEMES = ['system', 'light', 'dark'] as const;

export function useTheme(): [theme: string, setTheme: (theme: string) => void] {
  const [theme, setTheme] = useState(() => localStorage.getItem(STORED) ?? 'system');
  useLayoutEffect(() => {
    document.documentElement.setAttribute('data-theme', theme);
    localStorage.setItem(STORED, theme);
  }, [theme]);
  return [theme, setTheme];
}
