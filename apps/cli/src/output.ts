export const EXIT = { failed: 1, usage: 2, unreachable: 3, invalidCard: 4, refused: 5, taskFailed: 6 } as const;

export interface OutputOptions {
  readonly json?: boolean;
}

export class ExitError extends Error {
  constructor(
    readonly exitCode: number,
    message: string,
  ) {
    super(message);
  }
}

/** What a server or a caller wrote stays text: a terminal would obey its control characters. */
export function printable(text: string): string {
  return text
    .replace(/\r\n/g, '\n')
    .replace(/[^\P{Cc}\n\t]/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Prints `value` as one line of JSON, or `text` for people. */
export function print({ json }: OutputOptions, value: unknown, text: string): void {
  console.log(printable(json ? JSON.stringify(value) : text));
}

export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map((cell) => cell.replace(/\s/g, ' ')));
  const widthOf = (column: number): number =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0);
  const widths = cells[0]?.map((_cell, column) => Math.min(widthOf(column), 48)) ?? [];
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
