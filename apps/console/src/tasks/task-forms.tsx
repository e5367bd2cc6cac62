import type { JSX, TargetedSubmitEvent } from 'preact';
import { useState } from 'preact/hooks';
import type { AgentId } from '@a2a/runtime';
import { nameOrDefault, STATES } from '../format.js';
import { Problem } from '../parts/states.js';
import { linkTo, type Route } from '../route.js';
import { fieldOf, taskIdIn } from '../typed-input.js';

/** No tenant or agent can have this name, while a default one's is empty. */
const ANY = '*';

export function Lookup(): JSX.Element {
  const [isBad, setBad] = useState(false);
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const id = taskIdIn(fieldOf(event.currentTarget, 'id'));
    setBad(!id);
    if (id) location.hash = linkTo(`tasks/${id}`);
  };
  return (
    <form class="row lookup" onSubmit={submit}>
      <input name="id" aria-label="Task id" placeholder="Task id" required autocomplete="off" spellcheck={false} />
      <button>Look up</button>
      <Problem message={isBad && 'Give one whole task id: 36 characters, with its dashes.'} />
    </form>
  );
}

export function Filters({ filters, agents }: { filters: Route['query']; agents: readonly AgentId[] }): JSX.Element {
  // What is being typed, until the link changes. The fields stay mounted, so the keyboard keeps its place.
  const link = linkTo('tasks', filters);
  const [edited, setEdited] = useState({ link, filters });
  if (edited.link !== link) setEdited({ link, filters });
  const draft = edited.filters;
  const apply = (next: Route['query']): void => {
    const [caller, context] = [next.caller, next.context].map((text) => text?.trim() || undefined);
    location.hash = linkTo('tasks', { ...next, caller, context });
  };
  const textField = (name: string): JSX.Element => (
    <input
      value={draft[name] ?? ''}
      onInput={(event) => setEdited({ link, filters: { ...draft, [name]: event.currentTarget.value } })}
      placeholder="Any"
      spellcheck={false}
    />
  );
  const nameField = (field: keyof AgentId): JSX.Element => (
    <select
      value={draft[field] ?? ANY}
      onChange={({ currentTarget: { value } }) => apply({ ...draft, [field]: value === ANY ? undefined : value })}
    >
      <option value={ANY}>Any</option>
      {[...new Set(agents.map((id) => id[field]).concat(draft[field] ?? []))].sort().map((name) => (
        <option key={name} value={name}>
          {nameOrDefault(name)}
        </option>
      ))}
    </select>
  );
  const submit = (event: Event): void => {
    event.preventDefault();
    apply(draft);
  };
  return (
    <form class="filters" aria-label="Filters" onSubmit={submit}>
      <label>Tenant {nameField('tenant')}</label>
      {(draft.agent !== undefined || agents.some(({ agent }) => agent !== '')) && (
        <label>Agent {nameField('agent')}</label>
      )}
      <label>
        State
        <select
          value={draft.state ?? ''}
          onChange={(event) => apply({ ...draft, state: event.currentTarget.value || undefined })}
        >
          <option value="">Any</option>
          {Object.entries(STATES).map(([state, { label }]) => (
            <option key={state} value={state}>
              {label}
            </option>
          ))}
        </select>
      </label>
      <label>Caller {textField('caller')}</label>
      <label>Context {textField('context')}</label>
      <button class="primary">Filter</button>
      {link !== linkTo('tasks') && (
        <a class="button" href={linkTo('tasks')}>
          Clear
        </a>
      )}
      {filters.node !== undefined && (
        <p class="notice plain">
          Only the turns that <code>{filters.node}</code> holds now.
        </p>
      )}
    </form>
  );
}
