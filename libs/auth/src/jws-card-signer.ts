import { createPrivateKey, createPublicKey, type KeyObject } from 'node:crypto';
import { AgentCard as SdkCard, canonicalizeAgentCard } from '@a2a-js/sdk';
import canonicalize from 'canonicalize';
import { calculateJwkThumbprint, FlattenedSign, type JWK } from 'jose';
import { type AgentCard, AgentCardSchema, canonicalJson } from '@a2a/protocol';
import type { CardSigner } from '@a2a/runtime';

const ALGORITHMS: Partial<Record<string, string>> = {
  prime256v1: 'ES256',
  secp384r1: 'ES384',
  secp521r1: 'ES512',
  rsa: 'RS256',
  ed25519: 'EdDSA',
};

/** Signs a card as a JWS over its RFC 8785 form. */
export class JwsCardSigner implements CardSigner {
  private readonly key: KeyObject;
  private readonly alg: string;

  constructor(pem: Buffer) {
    this.key = createPrivateKey(pem);
    const alg = ALGORITHMS[this.key.asymmetricKeyDetails?.namedCurve ?? this.key.asymmetricKeyType ?? ''];
    if (!alg) throw new Error('it must be a P-256, P-384, P-521, RSA or Ed25519 key');
    this.alg = alg;
  }

  async publicKeys(): Promise<[JWK]> {
    const jwk = createPublicKey(this.key).export({ format: 'jwk' }) as JWK;
    return [{ ...jwk, kid: await calculateJwkThumbprint(jwk), alg: this.alg, use: 'sig' }];
  }

  /**
   * Verifiers disagree on the canonical form, and accept a card if any signature holds, so each form is signed.
   * The official JavaScript SDK leaves out every empty value, and of a card that it has parsed, the security schemes too.
   */
  async sign(card: AgentCard, keysUrl: string): Promise<AgentCard> {
    const [{ kid }] = await this.publicKeys();
    const payloads = new Set([
      specifiedForm(card),
      canonicalizeAgentCard(card as SdkCard),
      canonicalizeAgentCard(SdkCard.fromJSON(card)),
    ]);
    const signatures = Array.from(payloads, async (payload) => {
      const header = { alg: this.alg, typ: 'JOSE', kid, jku: keysUrl };
      const signed = await new FlattenedSign(Buffer.from(payload)).setProtectedHeader(header).sign(this.key);
      return { protected: signed.protected, signature: signed.signature };
    });
    return { ...card, signatures: await Promise.all(signatures) };
  }
}

/** Section 8.4.1: default values are left out, unless the field is required. */
function specifiedForm(card: AgentCard): string {
  const { skills = [], ...rest } = canonicalJson(AgentCardSchema, card, 'card');
  const serialize = canonicalize as unknown as (value: unknown) => string;
  return serialize({ ...rest, skills: skills.map((skill) => ({ tags: [], ...skill })) });
}
