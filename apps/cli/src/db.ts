import { readSettings, schemaAdmin } from '@a2a/server';
import { EXIT, type OutputOptions, print, table } from './output.js';

export async function status(options: OutputOptions): Promise<void> {
  const { applied, pending, unknown } = await schemaAdmin(readSettings({}, process.env)).status();
  const rows = [
    ...applied.map((name) => [unknown.includes(name) ? 'too new' : 'applied', name]),
    ...pending.map((name) => ['pending', name]),
  ];
  print(options, { applied, pending, unknown }, table(rows));
  if (pending.length + unknown.length > 0) process.exitCode = EXIT.failed;
}

export async function upgrade(options: OutputOptions & { sql?: boolean }): Promise<void> {
  const admin = schemaAdmin(readSettings({}, process.env));
  if (options.sql) {
    const sql = await admin.script();
    print(options, { sql }, sql);
  } else {
    const applied = await admin.upgrade();
    print(options, { applied }, applied.length > 0 ? `Applied ${applied.join(', ')}.` : 'The schema is current.');
  }
}
