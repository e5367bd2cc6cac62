import { useCallback, useEffect, useRef, useState } from 'preact/hooks';
import { v4 as randomId } from 'uuid';
import type { Message } from '@a2a/protocol';
import { useApi } from '../api.js';
import { type Exchange, exchangeAfter, exchangeAfterError, threadOf } from './exchange.js';
import { type Sender, sendMessage } from './send-message.js';

export interface Conversation {
  /** As typed. It is kept in memory only. */
  readonly callerKey: string;
  readonly tenant: string | undefined;
  readonly exchanges: readonly Exchange[];
  readonly setCallerKey: (typed: string) => void;
  readonly send: (text: string, sender: Sender) => Promise<void>;
  readonly restart: () => void;
}

export function useConversation(): Conversation {
  const api = useApi();
  const [callerKey, setCallerKey] = useState('');
  const [tenant, setTenant] = useState<string>();
  const [exchanges, setExchanges] = useState<readonly Exchange[]>([]);
  const stream = useRef<AbortController>(null);
  const hangUp = useCallback(() => stream.current?.abort(), []);
  useEffect(() => hangUp, [hangUp]);

  async function send(text: string, sender: Sender): Promise<void> {
    // A stream that is still open would show the next turn too.
    hangUp();
    const { signal } = (stream.current = new AbortController());
    const earlier = sender.tenant === tenant ? exchanges : [];
    const sent: Message = { messageId: randomId(), role: 'ROLE_USER', parts: [{ text }], ...threadOf(earlier) };
    const update = (change: (exchange: Exchange) => Exchange): void =>
      setExchanges((all) => all.map((exchange) => (exchange.sent === sent ? change(exchange) : exchange)));
    setTenant(sender.tenant);
    setExchanges([...earlier, { sent, isOpen: true, artifacts: new Map() }]);
    try {
      for await (const event of sendMessage(api, sender, sent, signal))
        update((exchange) => exchangeAfter(exchange, event, earlier));
    } catch (error) {
      if (!signal.aborted) update((exchange) => exchangeAfterError(exchange, error as Error));
    }
    update((exchange) => ({ ...exchange, isOpen: false }));
  }

  function restart(): void {
    hangUp();
    setExchanges([]);
  }

  return { callerKey, tenant, exchanges, setCallerKey, send, restart };
}
