import type { JSX, TargetedKeyboardEvent, TargetedSubmitEvent } from 'preact';
import { useState } from 'preact/hooks';
import { ARTIFACT_CHARACTERS, Artifacts, Parts } from '../content/content.js';
import { StateBadge } from '../parts/labels.js';
import { Empty, Problem } from '../parts/states.js';
import { linkTo } from '../route.js';
import { keyIn, NOT_A_KEY } from '../typed-input.js';
import { type Exchange, threadOf } from './exchange.js';
import type { Sender } from './send-message.js';
import type { Conversation } from './use-conversation.js';

export function ConversationView({
  conversation,
  ...agent
}: { conversation: Conversation } & Omit<Sender, 'key'>): JSX.Element {
  const [text, setText] = useState('');
  const [isKeyBad, setKeyBad] = useState(false);
  const exchanges = conversation.tenant === agent.tenant ? conversation.exchanges : [];
  const last = exchanges.at(-1);
  const isAnswer = threadOf(exchanges).taskId !== undefined;
  // A turn that waits for a credential keeps its stream open, and still takes a message.
  const isBusy = last?.isOpen === true && last.state !== 'TASK_STATE_AUTH_REQUIRED';
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const key = keyIn(conversation.callerKey);
    setKeyBad(!key);
    if (!key || isBusy) return;
    void conversation.send(text, { key, ...agent });
    setText('');
  };
  return (
    <section class="stack" aria-label="Conversation">
      <div class="follows messages" role="group" aria-label="Messages" tabIndex={0}>
        <div role="log" class="stack">
          {exchanges.length === 0 && (
            <Empty>
              Messages go to this node's A2A endpoint as the caller whose key you give, and make real tasks.
            </Empty>
          )}
          {exchanges.map((exchange) => (
            <ExchangeView key={exchange.sent.messageId} {...exchange} />
          ))}
        </div>
      </div>
      <form class="panel padded stack" onSubmit={submit}>
        <label>
          Caller's key or token
          <input
            type="password"
            autocomplete="off"
            required
            value={conversation.callerKey}
            onInput={(event) => conversation.setCallerKey(event.currentTarget.value)}
          />
        </label>
        <Problem message={isKeyBad && NOT_A_KEY} />
        <label>
          Message
          <textarea
            rows={3}
            required
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
            onKeyDown={sendOnEnter}
          />
        </label>
        <div class="actions">
          <span class="muted">Enter sends. Shift+Enter adds a line.</span>
          <button type="button" disabled={exchanges.length === 0} onClick={conversation.restart}>
            New conversation
          </button>
          <button class="primary" disabled={isBusy}>
            {isAnswer ? 'Answer' : 'Send'}
          </button>
        </div>
      </form>
    </section>
  );
}

function sendOnEnter(event: TargetedKeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

function ExchangeView({ sent, isOpen, state, taskId, said, artifacts, error }: Exchange): JSX.Element {
  return (
    <>
      <div class="bubble sent">
        <Parts parts={sent.parts} />
      </div>
      <div class="bubble panel stack">
        {state && taskId && (
          <div class="row">
            <StateBadge state={state} />
            <a href={linkTo(`tasks/${taskId}`)}>See its timeline</a>
          </div>
        )}
        {isOpen && !state && !said && <p class="muted loading">Waiting for the agent…</p>}
        <Artifacts artifacts={artifacts.values()} growing={isOpen} />
        {said && <Parts parts={said.parts} limit={ARTIFACT_CHARACTERS} />}
        <Problem message={error} />
      </div>
    </>
  );
}
