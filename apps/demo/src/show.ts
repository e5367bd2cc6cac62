/** Prints one line of an act. */
export function show(who: string, what: string): void {
  console.log(`  ${who.padEnd(13)}${what}`.trimEnd());
}
