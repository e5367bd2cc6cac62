export * from './listen.js';
export type * from './settings.js';
