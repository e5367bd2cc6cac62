export const KEYS = {
  alice: 'alice-0123456789abcdef',
  bob: 'bob-0123456789abcdefgh',
  carol: 'carol-0123456789abcdef',
  acmeAlice: 'acme-alice-0123456789a',
};

export const OPERATOR_KEY = 'operator-0123456789abc';

export const API_KEYS = `alice:${KEYS.alice},bob:${KEYS.bob},carol:${KEYS.carol},acme/alice:${KEYS.acmeAlice}`;
