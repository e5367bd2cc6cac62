// What callers and agents wrote. It is only ever text: no markup, no image, and no link that a click would follow.
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Artifact, Message, Part } from '@a2a/protocol';
import { formatNumber, plural } from '../format.js';

const MESSAGE_CHARACTERS = 600;
export const ARTIFACT_CHARACTERS = 4000;
const FIRST_ITEMS = 20;

interface Excerpt {
  readonly limit?: number;
  /** The end is where a text that is still growing changes. */
  readonly growing?: boolean;
}

export function Parts({ parts, ...excerpt }: { parts: readonly Part[] } & Excerpt): JSX.Element {
  return (
    <FirstOf items={parts} noun="part">
      {(part) => <LongText text={textOf(part)} isCode={part.text === undefined} {...excerpt} />}
    </FirstOf>
  );
}

export function Artifacts({ artifacts, growing }: { artifacts: Iterable<Artifact>; growing: boolean }): JSX.Element {
  return (
    <FirstOf items={[...artifacts]} noun="artifact">
      {({ artifactId, name, parts }) => (
        <figure class="excerpt">
          <figcaption class="name">{name ?? artifactId}</figcaption>
          <Parts parts={parts} limit={ARTIFACT_CHARACTERS} growing={growing} />
        </figure>
      )}
    </FirstOf>
  );
}

export function Messages({ messages }: { messages: readonly Message[] }): JSX.Element {
  return (
    <FirstOf items={messages} noun="message">
      {({ role, parts }) => (
        <figure class="excerpt">
          <figcaption>{role === 'ROLE_USER' ? 'Caller' : 'Agent'}</figcaption>
          <Parts parts={parts} />
        </figure>
      )}
    </FirstOf>
  );
}

function textOf({ text, data, url, raw, filename, mediaType }: Part): string {
  if (text !== undefined) return text;
  if (data !== undefined) return JSON.stringify(data, null, 2);
  const size = raw === undefined ? undefined : plural(Math.floor((raw.replace(/==?$/, '').length * 3) / 4), 'byte');
  return `File: ${[filename, mediaType, size, url].filter(Boolean).join(', ')}`;
}

function LongText(props: { text: string; isCode: boolean } & Excerpt): JSX.Element {
  const { text, isCode, limit = MESSAGE_CHARACTERS, growing } = props;
  const [isWhole, setWhole] = useState(false);
  const isLong = text.length > limit;
  const excerpt = growing ? `…${text.slice(-limit)}` : `${text.slice(0, limit)}…`;
  return (
    <>
      <p class={isCode ? 'said code' : 'said'}>{isLong && !isWhole ? excerpt : text}</p>
      {isLong && (
        <button class="more" onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Show less' : `Show all ${formatNumber(text.length)} characters`}
        </button>
      )}
    </>
  );
}

interface FirstOfProps<Item> {
  readonly items: readonly Item[];
  readonly noun: string;
  readonly children: (item: Item) => ComponentChildren;
}

function FirstOf<Item>({ items, noun, children }: FirstOfProps<Item>): JSX.Element {
  const [shown, setShown] = useState(FIRST_ITEMS);
  return (
    <>
      {items.slice(0, shown).map(children)}
      {items.length > shown && (
        <button class="more" onClick={() => setShown(shown * 4)}>
          Show more of {plural(items.length, noun)}
        </button>
      )}
    </>
  );
}
