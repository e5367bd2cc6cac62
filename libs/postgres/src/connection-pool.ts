import { Socket } from 'node:net';
import pg from 'pg';
import { asOutage, rethrowAsNotConnected } from './outage.js';

const CONNECT_TIMEOUT_MS = 3000;

/**
 * A connection that is silent for `silenceMs` is destroyed. The driver's query time-out would put it back in the pool,
 * and a statement time-out is session state, which PgBouncer does not keep.
 */
export function poolConfig(max: number, silenceMs: number): pg.PoolConfig {
  return {
    max,
    application_name: 'a2a-cluster',
    connectionTimeoutMillis: Math.min(CONNECT_TIMEOUT_MS, silenceMs),
    idleTimeoutMillis: silenceMs * 0.9,
    stream(): Socket {
      const socket = new Socket();
      return socket.setTimeout(silenceMs).on('timeout', () => {
        // After a blocked event loop, timers run before the answers that came meanwhile are read.
        const { bytesRead } = socket;
        setImmediate(() => {
          if (socket.bytesRead === bytesRead) socket.destroy(new Error(`No answer for ${silenceMs} ms`));
        });
      });
    },
  };
}

/** Runs single statements, and says of a failure whether the statement may have run. */
export class ConnectionPool {
  private readonly pool: pg.Pool;

  constructor(url: string, max: number, silenceMs: number) {
    this.pool = new pg.Pool({ connectionString: url, ...poolConfig(max, silenceMs) });
    // A lost connection fails its query, if it has one. As an event with no listener it would end the process.
    this.pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  }

  async query<Row extends object>(statement: string, values: unknown[]): Promise<Row[]> {
    const client = await this.pool.connect().catch(rethrowAsNotConnected);
    try {
      const { rows } = await client.query<Row>(statement, values);
      client.release();
      return rows;
    } catch (error) {
      const outage = asOutage(error);
      client.release(outage);
      throw outage ?? error;
    }
  }

  end(): Promise<void> {
    return this.pool.end();
  }
}
