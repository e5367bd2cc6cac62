import { OPERATOR_KEY } from './keys.js';

/** The console's API on one node. A refusal is an error with its `status`. */
export function operator(node) {
  async function call(method, path, query) {
    const response = await fetch(`${node.adminUrl}/console/api/${path}?${new URLSearchParams(query)}`, {
      method,
      headers: { authorization: `Bearer ${OPERATOR_KEY}` },
    });
    const body = await response.json();
    if (!response.ok) throw Object.assign(new Error(body.error.message), { status: response.status });
    return body;
  }
  return { get: (path, query) => call('GET', path, query), post: (path, query) => call('POST', path, query) };
}

/** A node's id without the suffix of its start. */
export const labelOf = (nodeId) => nodeId?.replace(/-\w+$/, '');
