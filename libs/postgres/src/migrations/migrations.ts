import type { MigrationInterface, QueryRunner } from 'typeorm';
import { readSql } from '../statements.js';

export interface Migration {
  /** TypeORM orders migrations by the timestamp that ends their name. */
  readonly name: string;
  readonly sql: string;
}

export const MIGRATIONS: readonly Migration[] = [
  { name: 'FirstSchema1798675200000', sql: readSql('migrations/first-schema') },
  { name: 'Console1798761600000', sql: readSql('migrations/console') },
];

export function forTypeOrm({ name, sql }: Migration): new () => MigrationInterface {
  return class implements MigrationInterface {
    readonly name = name;

    async up(runner: QueryRunner): Promise<void> {
      await runner.query(sql);
    }

    down(): Promise<void> {
      return Promise.reject(new Error('Migrations only go forward: restore a backup to go back'));
    }
  };
}
