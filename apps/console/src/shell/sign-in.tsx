import type { JSX, TargetedSubmitEvent } from 'preact';
import { useMutation } from '@tanstack/preact-query';
import { Api } from '../api.js';
import { Problem } from '../parts/states.js';
import { fieldOf, keyIn, NOT_A_KEY } from '../typed-input.js';
import type { Session } from './session.js';

export function SignIn({ session }: { session: Session }): JSX.Element {
  const attempt = useMutation({
    async mutationFn(typed: string) {
      const key = keyIn(typed);
      if (!key) throw new Error(NOT_A_KEY);
      await new Api(key, () => undefined).get('cluster');
      session.signIn(key);
    },
  });
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    attempt.mutate(fieldOf(event.currentTarget, 'key'));
  };
  return (
    <main class="sign-in">
      <form class="panel padded stack" onSubmit={submit}>
        <h1 class="brand">
          <img src="icon.svg" alt="" /> a2a-cluster
        </h1>
        <label>
          Operator key
          <input name="key" type="password" autocomplete="current-password" required autofocus />
        </label>
        <p class="muted">
          The value of <code>A2A_OPERATOR_KEY</code>. It is kept until you close this tab.
        </p>
        <Problem message={attempt.isIdle ? session.refusal : attempt.error?.message} />
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}
