export { type ApiKey, ApiKeyAuthenticator } from './api-key-authenticator.js';
export * from './owner-authorization.js';
