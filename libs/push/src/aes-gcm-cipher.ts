import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import type { SecretCipher } from '@a2a/runtime';

const KEY_ID_END = 4;
const NONCE_END = KEY_ID_END + 12;
const TAG_END = NONCE_END + 16;

/** AES-256-GCM. A sealed value is the key's id, the nonce, the tag and the ciphertext. The first key seals; any opens. */
export class AesGcmCipher implements SecretCipher {
  constructor(private readonly keys: readonly [Buffer, ...Buffer[]]) {}

  seal(text: string, context: string): Buffer {
    const [key] = this.keys;
    const nonce = randomBytes(NONCE_END - KEY_ID_END);
    const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(context));
    const ciphertext = Buffer.concat([cipher.update(text, 'utf8'), cipher.final()]);
    return Buffer.concat([idOf(key), nonce, cipher.getAuthTag(), ciphertext]);
  }

  /** The value under the first key, or undefined if it is under that key already. */
  reseal(sealed: Buffer, context: string): Buffer | undefined {
    const isCurrent = idOf(this.keys[0]).equals(sealed.subarray(0, KEY_ID_END));
    return isCurrent ? undefined : this.seal(this.open(sealed, context), context);
  }

  open(sealed: Buffer, context: string): string {
    const key = this.keys.find((candidate) => idOf(candidate).equals(sealed.subarray(0, KEY_ID_END)));
    if (!key) throw new Error('A push config was encrypted with a key that is not in A2A_ENCRYPTION_KEYS');
    const decipher = createDecipheriv('aes-256-gcm', key, sealed.subarray(KEY_ID_END, NONCE_END), {
      authTagLength: 16,
    });
    decipher.setAAD(Buffer.from(context)).setAuthTag(sealed.subarray(NONCE_END, TAG_END));
    return Buffer.concat([decipher.update(sealed.subarray(TAG_END)), decipher.final()]).toString();
  }
}

function idOf(key: Buffer): Buffer {
  return createHash('sha256').update(key).digest().subarray(0, KEY_ID_END);
}
