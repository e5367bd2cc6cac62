import type { JSX } from 'preact';
import { useId, useRef } from 'preact/hooks';

interface ConfirmProps {
  readonly label: string;
  readonly question: string;
  readonly disabled: boolean;
  readonly onConfirm: () => void;
}

export function ConfirmButton({ label, question, disabled, onConfirm }: ConfirmProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const questionId = useId();
  const confirm = (): void => {
    dialog.current?.close();
    onConfirm();
  };
  return (
    <>
      <button disabled={disabled} onClick={() => dialog.current?.showModal()}>
        {label}
      </button>
      <dialog ref={dialog} class="panel padded" aria-labelledby={questionId}>
        <p id={questionId}>{question}</p>
        <div class="actions">
          <button onClick={() => dialog.current?.close()}>Go back</button>
          <button class="primary" onClick={confirm}>
            {label}
          </button>
        </div>
      </dialog>
    </>
  );
}
