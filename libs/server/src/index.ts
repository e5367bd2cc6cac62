export { hasAuthenticator, NO_AUTHENTICATOR } from './authenticators.js';
export * from './public.js';
export { withPushAdmin } from './push-admin.js';
export { readSettings } from './settings/settings.js';
