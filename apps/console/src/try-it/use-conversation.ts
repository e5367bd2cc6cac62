import { useEffect, useState } from 'preact/hooks';
import { v4 as randomId } from 'uuid';
import type { Message } from '@a2a/protocol';
import { useApi } from '../api.js';
import { type Exchange, exchangeAfter, threadOf } from './exchange.js';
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
  const [streams, setStreams] = useState(() => new AbortController());
  useEffect(() => () => streams.abort(), [streams]);

  async function send(text: string, sender: Sender): Promise<void> {
    const earlier = sender.tenant === tenant ? exchanges : [];
    const sent: Message = { messageId: randomId(), role: 'ROLE_USER', parts: [{ text }], ...threadOf(earlier) };
    const update = (change: (exchange: Exchange) => Exchange): void =>
      setExchanges((all) => all.map((exchange) => (exchange.sent === sent ? change(exchange) : exchange)));
    setTenant(sender.tenant);
    setExchanges([...earlier, { sent, isOpen: true, artifacts: new Map() }]);
    try {
      for await (const event of sendMessage(api, sender, sent, streams.signal))
        update((exchange) => exchangeAfter(exchange, event));
    } catch (error) {
      update((exchange) => ({ ...exchange, error: (error as Error).message }));
    }
    update((exchange) => ({ ...exchange, isOpen: false }));
  }

  function restart(): void {
    setStreams(new AbortController());
    setExchanges([]);
  }

  return { callerKey, tenant, exchanges, setCallerKey, send, restart };
}
