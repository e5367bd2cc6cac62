import { effectiveSettings, readSettings, runChecks } from '@a2a/server';
import { loadAgentModule } from './agent-module.js';
import { EXIT, type OutputOptions, print, table } from './output.js';

export async function doctor(agentPath: string | undefined, options: OutputOptions): Promise<void> {
  const read = readSettings({}, process.env);
  const settings = effectiveSettings(read, process.env);
  const checks = await runChecks(
    read,
    agentPath === undefined ? undefined : await loadAgentModule(agentPath),
    process.env,
  );
  const text = [
    table(
      settings.map(({ name, source, value, weakens }) => [
        name,
        source,
        weakens ? `${value}  WEAKENS SECURITY: ${weakens}` : value,
      ]),
    ),
    table(checks.map(({ name, result, detail }) => [name, result === 'failed' ? 'FAILED' : result, detail])),
  ];
  print(options, { settings, checks }, text.join('\n\n'));
  if (checks.some(({ result }) => result === 'failed')) process.exitCode = EXIT.failed;
}
