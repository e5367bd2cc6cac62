// Preloaded into the commands that tests start, hundreds in a run. It spares a third of the CPU time of a start.
// The shipping and interop suites start the command without it.
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';

const BUSY_MICROSECONDS = 1_500_000;
const [, script, command] = process.argv;

if (script?.endsWith('/apps/cli/src/main.js')) {
  // Most of these processes end before optimized code has paid for its compilation.
  setFlagsFromString('--no-turbofan');
  const watch = setInterval(() => {
    if (process.cpuUsage().user < BUSY_MICROSECONDS) return;
    setFlagsFromString('--turbofan');
    clearInterval(watch);
  }, 250).unref();
  // The same modules load faster by require than by import.
  if (command === 'serve') createRequire(script)('./serve.js');
}
