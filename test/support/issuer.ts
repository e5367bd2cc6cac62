import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';

export const AUDIENCE = 'a2a-tests';

/** An OpenID Connect issuer on loopback: discovery, keys and tokens. */
export async function startIssuer(scope) {
  let signing;
  const issuer = { isDown: false };
  const server = createServer((request, response) => {
    const body =
      request.url === '/keys' ? { keys: [signing.jwk] } : { issuer: issuer.url, jwks_uri: `${issuer.url}/keys` };
    response.writeHead(issuer.isDown ? 500 : 200).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.defer(() => server.close().closeAllConnections());
  issuer.url = `http://127.0.0.1:${server.address().port}`;
  issuer.rotate = async (alg = 'ES256') => {
    const { publicKey, privateKey } = await generateKeyPair(alg);
    signing = { privateKey, jwk: { ...(await exportJWK(publicKey)), alg, kid: randomUUID() } };
  };
  issuer.token = (claims, header = {}, key = signing.privateKey) =>
    new SignJWT({ iss: issuer.url, aud: AUDIENCE, sub: 'alice', exp: Date.now() / 1000 + 3600, ...claims })
      .setProtectedHeader({ alg: signing.jwk.alg, kid: signing.jwk.kid, ...header })
      .sign(key);
  await issuer.rotate();
  return issuer;
}
