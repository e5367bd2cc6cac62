import type { ComponentChildren, JSX } from 'preact';

interface TableProps<Item> {
  readonly label: string;
  readonly items: readonly Item[];
  readonly keyOf: (item: Item) => string;
  /** By heading. */
  readonly columns: Readonly<Record<string, (item: Item) => ComponentChildren>>;
}

export function Table<Item>({ label, items, keyOf, columns }: TableProps<Item>): JSX.Element {
  return (
    <div class="panel scrolls" role="group" aria-label={label} tabIndex={0}>
      <table class="list" aria-label={label}>
        <thead>
          <tr>
            {Object.keys(columns).map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)}>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading}>{cell(item)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Links by their text. One with no target is left out. */
export function Pager({ label, links }: { label: string; links: Record<string, string | false> }): JSX.Element | null {
  if (!Object.values(links).some(Boolean)) return null;
  return (
    <nav class="pager" aria-label={label}>
      {Object.entries(links).map(
        ([text, href]) =>
          href && (
            <a key={text} class="button" href={href}>
              {text}
            </a>
          ),
      )}
    </nav>
  );
}
