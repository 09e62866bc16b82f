import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { PACKAGE_ROOT } from '../../habitat/core/base/paths.ts';
import { damagePage } from '../support/damage.ts';
import { createRunnable, startProcess } from '../support/program.ts';

const PATIENCE = { timeout: 30_000 };

/** A work dir in which a bot has run. */
async function used() {
  const jeeves = await createRunnable();
  const bot = await jeeves.startBot();
  await vi.waitUntil(() => existsSync(join(jeeves.workDir, 'state/owner')), PATIENCE);
  await bot.stop();

  async function expectBothToFail(cause) {
    const [doctor, backup] = [await jeeves.run(['doctor']), await jeeves.run(['backup'])];
    expect(doctor).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(cause) });
    expect(backup).toMatchObject({ exitCode: 1, stdout: '', stderr: expect.stringMatching(cause) });
  }
  return { jeeves, path: join(jeeves.workDir, 'state/jeeves.db'), expectBothToFail };
}

it('fails the doctor and the backup for a damaged page that no query meets', async () => {
  const { path, expectBothToFail } = await used();

  damagePage(path, 'approvals_by_card');

  await expectBothToFail(/jeeves\.db is damaged.*restore a backup/);
});

it('fails them for a deleted database, also once another command has made a new one', async () => {
  const { jeeves, path, expectBothToFail } = await used();

  rmSync(path);

  await expectBothToFail(/jeeves\.db has been deleted.*restore a backup/);
  await jeeves.run(['ask', '/help']);
  await expectBothToFail(/jeeves\.db has been deleted/);
});

it.runIf(process.platform === 'linux')(
  'tells the owner of a disk that is really full, and fails the doctor',
  async () => {
    const { jeeves } = await used();
    const onFullDisk = (command) => {
      const mounts = [
        '--dev-bind',
        '/',
        '/',
        '--size',
        '4096',
        '--tmpfs',
        `${jeeves.workDir}-sessions`,
      ];
      const program = [process.execPath, join(PACKAGE_ROOT, 'scripts/bin/jeeves.js'), command];
      const options = { cwd: jeeves.home, env: jeeves.env };
      return startProcess('bwrap', [...mounts, '--die-with-parent', ...program], options);
    };

    await onFullDisk('doctor').waitFor(/FAIL +Queue .* is full/);
    onFullDisk('telegram');

    await vi.waitUntil(() => jeeves.owner.texts.length, PATIENCE);
    expect(jeeves.owner.texts).toEqual([expect.stringMatching(/cannot store.*-sessions is full/)]);
  },
);

it('tells the owner once that it cannot start, however often it is tried', async () => {
  const { jeeves, path } = await used();
  damagePage(path, 'settings');

  for (let starts = 0; starts < 2; starts++) {
    expect(await jeeves.run(['telegram'])).toMatchObject({ exitCode: 1 });
  }

  expect(jeeves.owner.texts).toEqual([expect.stringMatching(/cannot start.*is damaged/)]);
});
