#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf } from '@a2a/protocol';
import { listDeadLetters, reencrypt, retryDeadLetters } from './push.js';
import { serve } from './serve.js';

const program = new Command('a2a-cluster').description(
  'Runs an A2A agent on a cluster of nodes that behave as one server',
);

program
  .command('serve')
  .description('run one node, set up by A2A_* environment variables')
  .argument('<agent>', 'a module whose default export is the agent')
  .action(serve);

const push = program.command('push').description('manage webhook deliveries in the database at A2A_DATABASE_URL');
push
  .command('dead-letters')
  .description('list the paused webhooks, newest first')
  .option('--json', 'print JSON')
  .action(listDeadLetters);
push
  .command('retry')
  .description('resume paused webhooks from where they stopped')
  .argument('[task]', "only this task's")
  .argument('[config]', 'only this one')
  .option('--all', 'every one')
  .action(retryDeadLetters);
push
  .command('reencrypt')
  .description('encrypt every push config with the first of A2A_ENCRYPTION_KEYS')
  .action(reencrypt);

try {
  await program.parseAsync();
} catch (error) {
  program.error(messageOf(error));
}
