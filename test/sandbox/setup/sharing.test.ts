import { globSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { probeBubblewrap } from '../../../habitat/sandbox/runtimes/bubblewrap/jail.ts';
import { createProject } from '../support.ts';

const { hasOverlays } = await probeBubblewrap(process.env);
const INSTALL = 'mkdir -p node_modules/a && echo good | tee node_modules/a/index.js ~/cache';
const SHOW = 'cat node_modules/a/index.js ~/cache';

async function setUp() {
  const entry = { bridgeProvisioning: { setupCommands: [INSTALL] } };
  const { jeeves, project } = await createProject({ entry });
  const { sandboxes } = jeeves.services;
  const base = await sandboxes.mirrorOf(project()).update({});
  return {
    fresh: (work) => sandboxes.withFresh(project(), { base }, work),
    task: sandboxes.forTask(project(), { name: 'one', branch: 'one', base }),
    copies: () => globSync('state/sandboxes/app/**/a/index.js', { cwd: jeeves.workDir }).length,
  };
}

describe('dependencies', () => {
  it('that one sandbox spoils are whole in the next', async () => {
    const { fresh } = await setUp();
    const spoil = `echo bad | tee node_modules/a/index.js ~/cache >/dev/null; ${SHOW}`;
    expect((await fresh((sandbox) => sandbox.run(spoil))).stdout).toBe('bad\nbad\n');
    expect((await fresh((sandbox) => sandbox.run(SHOW))).stdout).toBe('good\ngood\n');
  });

  it.runIf(hasOverlays)('are not copied for a test run', async () => {
    const { fresh, copies } = await setUp();
    await fresh(async (sandbox) => {
      expect((await sandbox.run(SHOW)).stdout).toBe('good\ngood\n');
      expect(copies()).toBe(1);
    });
  });

  it('leave a sandbox at rest, whose work stays, and come back at its next start', async () => {
    const { task, copies } = await setUp();
    await task.run('echo edited >README.md; echo new >notes.txt');
    await task.stop();
    expect(copies()).toBe(2);
    await task.shed();
    expect(copies()).toBe(1);
    const { stdout } = await task.run(`${SHOW} README.md notes.txt`);
    expect(stdout).toBe('good\ngood\nedited\nnew\n');
  });
});
