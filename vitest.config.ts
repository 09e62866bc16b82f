import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { quickTests } from './test/support/tiers.ts';

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === 'quick' ? quickTests() : ['test/**/*.test.ts'],
    // Loading the source afresh for each file would take longer than the quick tests themselves.
    isolate: mode !== 'quick',
    // By default vitest leaves a core idle, which on two cores is half of them.
    maxWorkers: availableParallelism(),
    // Generous, because a limit here only catches hangs: no test asserts on speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 20 } },
  },
}));
