export * from './from-sdk-executor.js';
