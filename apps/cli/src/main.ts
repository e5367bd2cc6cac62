#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf } from '@a2a/protocol';
import { serve } from './serve.js';

const program = new Command('a2a-cluster').description(
  'Runs an A2A agent on a cluster of nodes that behave as one server',
);

program
  .command('serve')
  .description('run one node, set up by A2A_* environment variables')
  .argument('<agent>', 'a module whose default export is the agent')
  .action(serve);

try {
  await program.parseAsync();
} catch (error) {
  program.error(messageOf(error));
}
