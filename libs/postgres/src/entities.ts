import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { TaskState } from '@a2a/protocol';
import type { SealedPushConfig, TaskHead } from '@a2a/runtime';
import type { Keyed } from './agent-column.js';

/** For reading only: every write to a task goes through commit-writes.sql. */
@Entity({ schema: 'a2a', name: 'tasks' })
export class TaskEntity implements Keyed<TaskHead> {
  @PrimaryColumn('uuid') id!: string;
  @Column('text', { name: 'tenant' }) agentKey!: string;
  @Column('text') owner!: string;
  @Column('text', { name: 'context_id' }) contextId!: string;
  @Column('int') version!: number;
  @Column('text') state!: TaskState;
  @Column('timestamptz', { name: 'status_at' }) statusAt!: Date;
  @Column('bool') hidden!: boolean;
  @Column('int') bytes!: number;
  @Column('int', { name: 'message_bytes' }) messageBytes!: number;
  @Column('text', { name: 'push_config_ids', array: true }) pushConfigIds!: string[];
  @Column('uuid', { name: 'parent_id', nullable: true }) parentId!: string | null;
  @Column('int', { name: 'called_at', nullable: true }) calledAt!: number | null;
}

@Entity({ schema: 'a2a', name: 'push_configs' })
export class PushConfigEntity implements SealedPushConfig {
  @PrimaryColumn('uuid', { name: 'task_id' }) taskId!: string;
  @PrimaryColumn('text') id!: string;
  @Column('bytea') sealed!: Buffer;
}
