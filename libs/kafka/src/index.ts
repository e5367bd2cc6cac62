export * from './kafka-event-bus.js';
export * from './round-trip.js';
