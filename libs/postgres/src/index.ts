export * from './database.js';
export { migrate, migrationScript, type SchemaStatus, schemaStatus } from './migrations/migrate.js';
