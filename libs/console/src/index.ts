export type * from './api-types.js';
export { type ConsoleParts } from './console-parts.js';
export { API_CONTROLLERS, consoleModule } from './console-module.js';
