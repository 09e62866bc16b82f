import { describe, expect, it } from 'vitest';
import { whyTestsDidNotRun } from '../../../habitat/sandbox/setup/trial.ts';

const failed = (stdout, exitCode = 1) => ({ stdout, stderr: '', exitCode, timedOut: false });

describe('a trial', () => {
  it.each([
    'sh: 1: pnpm: not found',
    "E   ModuleNotFoundError: No module named 'flask'",
    '/usr/bin/python3: No module named pytest',
    "pluggy._manager.PluginValidationError: Plugin 'flake8' for hook 'pytest_collect_file'",
    "ImportError: cannot import name 'escape' from 'jinja2' (.venv/lib/site-packages/jinja2/__init__.py)",
    "Error: Cannot find module 'express'",
    'cart.go:4:2: missing go.sum entry for module providing package example.com/money',
    'error: no matching package named `itoa` found',
  ])('fails on: %s', (line) => {
    expect(whyTestsDidNotRun(failed(`Starting\n${line}\nDone`))).toBe(line);
  });

  it.each([
    'AssertionError: user not found\n1 failed, 3 passed',
    "Error: Cannot find module './discount.js'",
    "ImportError: cannot import name 'discount' from 'cart'",
  ])("takes this for the project's own bug: %s", (output) => {
    expect(whyTestsDidNotRun(failed(output))).toBeUndefined();
  });

  it('wants a guessed command that fails to show that tests ran', () => {
    expect(whyTestsDidNotRun(failed('make: *** [lint] Error 1', 2), true)).toContain('lint');
    expect(whyTestsDidNotRun(failed('2 failed, 1 passed'), true)).toBeUndefined();
  });
});
