import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

export function Problem({ message }: { message: ComponentChildren }): JSX.Element | null {
  return message ? (
    <p role="alert" class="notice bad">
      {message}
    </p>
  ) : null;
}

interface LoadedProps<Data> {
  readonly query: { readonly data: Data | undefined; readonly error: Error | null; readonly errorUpdateCount: number };
  readonly children: (data: Data) => ComponentChildren;
}

/** What was last read stays in view under an error, since it may be the last that a dying node said. */
export function Loaded<Data>({ query: { data, error, errorUpdateCount }, children }: LoadedProps<Data>): JSX.Element {
  // A query with no data forgets its error each time it tries again, which would make the message flicker.
  const [lastError, setLastError] = useState(error);
  if (error && error !== lastError) setLastError(error);
  if (data !== undefined) {
    return (
      <>
        <Problem
          message={
            error && (
              <>
                {error.message} <strong>What is shown may be out of date.</strong>
              </>
            )
          }
        />
        {children(data)}
      </>
    );
  }
  if (errorUpdateCount > 0) return <Problem message={(error ?? lastError)?.message} />;
  return (
    <p role="status" class="empty loading">
      Loading…
    </p>
  );
}
