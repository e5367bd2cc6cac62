export * from './from-sdk-executor.js';
export { remoteAgent } from './remote/remote-agent.js';
export type { RemoteAgentOptions } from './remote/remote-options.js';
