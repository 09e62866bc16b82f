import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { PACKAGE_ROOT } from '../../habitat/core/base/paths.ts';
import { temporaryFolder } from '../support/folders.ts';
import { createRunnable, startProcess } from '../support/program.ts';

/** Runs a script as npm does: in the package, with a note of where the person stands. */
function npmRun({ env, home }, task, ...args) {
  const running = startProcess(process.execPath, ['scripts/run.js', task, ...args], {
    cwd: PACKAGE_ROOT,
    env: { ...env, npm_lifecycle_event: task, INIT_CWD: home },
  });
  return running.endInput();
}

describe('npm run cli', () => {
  it('opens the chat even when there is a bot token', async () => {
    const jeeves = await createRunnable();

    const { exitCode, stderr } = await npmRun(jeeves, 'cli');

    expect(exitCode).toBe(0);
    expect(stderr).toContain('at your service');
    expect(jeeves.telegram.calls).toEqual([]);
  });

  it('onboards with --onboard, at a path from where the person stands', async () => {
    const jeeves = await createRunnable();

    await npmRun(jeeves, 'cli', '--onboard', '-w', 'here');

    for (const name of ['config.json', 'STIMULUS.md', 'AGENT.md']) {
      expect(existsSync(join(jeeves.home, 'here', name))).toBe(true);
    }
  });

  it('stands for the habitat bin too, and words its advice as it was called', async () => {
    const jeeves = await createRunnable();

    const { stderr } = await npmRun(jeeves, 'cli', 'habitat', 'agent', 'list');

    expect(stderr).toContain('npm run cli -- habitat agent add PATH');
    expect(existsSync(join(jeeves.home, 'habitats/config.json'))).toBe(true);
  });
});

describe('a fresh clone', () => {
  it('loads its tasks with no dependency installed, and with scripts/ alone', async () => {
    const cwd = temporaryFolder({ 'package.json': '{ "type": "module" }' });
    cpSync(join(PACKAGE_ROOT, 'scripts'), join(cwd, 'scripts'), { recursive: true });

    const running = startProcess(process.execPath, ['scripts/run.js', 'nothing'], { cwd, env: {} });

    expect((await running.exited).stderr).toMatch(/^No task "nothing"/);
  });
});
