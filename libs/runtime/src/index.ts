export * from './agent/agent.js';
export { addressOf, type AgentId, agentKey, agentOfKey, describeAgent, isAgentName } from './agent/agent-key.js';
export { HostedAgent, type PublicAddresses } from './agent/hosted-agent.js';
export { renewalMs } from './cluster/lease.js';
export {
  type Answer,
  type DecodedCall,
  Gateway,
  type Incoming,
  type IncomingCall,
  type ListedAgent,
} from './gate/gateway.js';
export { isName } from './gate/authentication.js';
export { streamOverBudget } from './gate/supervise.js';
export { POLL_MS_WITHOUT_KAFKA } from './live/replicator.js';
export { JOURNAL_FORMAT } from './log/note.js';
export type { TaskLoader } from './log/task-loader.js';
export { isLoopback } from './loopback.js';
export type * from './ports/agent-store.js';
export * from './ports/authorization.js';
export type * from './ports/duty-store.js';
export type * from './ports/delivery-store.js';
export type * from './ports/event-bus.js';
export type * from './ports/inspection-store.js';
export type * from './ports/logger.js';
export type * from './ports/metrics.js';
export type * from './ports/push-config-store.js';
export type * from './ports/retention-store.js';
export * from './ports/task-store.js';
export type * from './ports/transactions.js';
export type { EventStream } from './requests/call.js';
export * from './runtime.js';
export type * from './settings.js';
export { openPushConfig, sealingContext } from './requests/push-configs.js';
export { atMost, withDeadline } from './timing/deadline.js';
export { Repeater } from './timing/repeater.js';
export * from './tracing.js';
export type * from './ports/card-signer.js';
export type { EventRelay } from './turns/event-relay.js';
export { relayOf } from './turns/turn-context.js';
