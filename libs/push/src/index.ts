export { AddressPolicy, isAllowEntry } from './address-policy.js';
export * from './aes-gcm-cipher.js';
export { WebhookClient } from './webhook-client.js';
export { WebhookDispatcher } from './webhook-dispatcher.js';
