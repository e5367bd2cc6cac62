export * from './child.js';
export * from './free-port.js';
export { kafkaClassPath, missingForKafka } from './kafka-jars.js';
export * from './local-kafka.js';
export * from './local-postgres.js';
export * from './node-process.js';
