import type { MigrationInterface, QueryRunner } from 'typeorm';
import { readSql } from '../statements.js';

/** TypeORM orders migrations by the timestamp that ends their name. */
function sqlMigration(name: string, file: string): new () => MigrationInterface {
  return class implements MigrationInterface {
    readonly name = name;

    async up(runner: QueryRunner): Promise<void> {
      await runner.query(readSql(`migrations/${file}`));
    }

    down(): Promise<void> {
      return Promise.reject(new Error('Migrations only go forward: restore a backup to go back'));
    }
  };
}

export const MIGRATIONS = [sqlMigration('FirstSchema1798675200000', 'first-schema')];
