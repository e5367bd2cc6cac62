// JavaScript, so that the benchmark can import it too.
import pg from 'pg';

export async function query(url, text, values = []) {
  const client = new pg.Client(url);
  client.on('error', () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}
