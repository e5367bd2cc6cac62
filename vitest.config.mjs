import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const floor = { lines: 95, functions: 95, branches: 85 };

/** Suites that are slow or need other tools run by their own command, which names a mode. */
const SUITES = {
  test: 'test/**/*.test.ts',
  chaos: 'test/chaos/chaos.test.ts',
  sabotage: 'test/chaos/sabotage.chaos.ts',
  console: 'test/console/*.browser.ts',
  interop: 'test/interop/*.interop.ts',
  shipping: 'test/shipping/*.shipping.ts',
};

export default defineConfig(({ mode }) => ({
  resolve: {
    alias: [
      { find: /^@a2a\/(\w+)$/, replacement: `${fileURLToPath(new URL('libs', import.meta.url))}/$1/src/index.ts` },
    ],
  },
  oxc: { decorator: { legacy: true } },
  test: {
    include: [SUITES[mode]],
    globalSetup: 'test/support/global-setup.ts',
    maxWorkers: 2,
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
    coverage: {
      include: ['libs/runtime/src/**/*.ts', 'libs/auth/src/**/*.ts', 'libs/postgres/src/**/*.ts'],
      reporter: ['text'],
      thresholds: {
        'libs/runtime/src/gate/**': floor,
        'libs/runtime/src/log/**': floor,
        'libs/runtime/src/turns/turn-writer.ts': floor,
        'libs/postgres/src/{postgres-task-store,write-columns}.ts': floor,
      },
    },
  },
}));
