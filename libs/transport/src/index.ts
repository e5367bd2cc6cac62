export * from './listen.js';
