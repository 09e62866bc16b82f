// A project that is one folder of a larger repository.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../bot/selftest/stand-ins/gemini.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { commitFiles, createRepository, git } from '../support/git.ts';
import { createProject, startDagger } from '../sandbox/support.ts';

const FOLDER = 'apps/my [é] app';

function createWhole() {
  return createRepository({
    '.gitignore': '*.tmp\n/kept.txt\n',
    'apps/web/words.txt': 'of another project',
    [`${FOLDER}/state`]: 'broken\n',
    [`${FOLDER}/old`]: 'unused',
  });
}

describe('the sandbox of one folder of a repository', () => {
  it.each(['bubblewrap', 'dagger'])(
    'holds that folder alone and follows it, on %s',
    async (runtime) => {
      const whole = createWhole();
      const { output } = await createProject({
        entry: { projectPath: join(whole, FOLDER) },
        env: runtime === 'dagger' ? (await startDagger()).env : {},
      });
      expect(await output('touch mine; ls')).toBe('mine\nold\nstate');

      commitFiles(whole, { 'apps/web/words.txt': 'more of another project' });
      expect(await output('git rev-list --count HEAD')).toBe('1');
      commitFiles(whole, { [`${FOLDER}/state`]: 'newer\n' });
      expect(await output('cat state; ls mine')).toBe('newer\nmine');

      const everything = 'git -C /opt/jeeves/source cat-file --batch-all-objects --batch | strings';
      expect(await output(everything)).toContain('broken');
      expect(await output(everything)).not.toMatch(/another project|words\.txt/);
    },
  );

  it('gives a fix that is proved there and pushed as a commit of the whole', async () => {
    const origin = createWhole();
    commitFiles(origin, {});
    const whole = temporaryFolder();
    git(whole, 'clone', '--depth=1', `file://${origin}`, '.');
    const { jeeves } = await createProject({
      entry: { projectPath: join(whole, FOLDER), commands: { test: 'grep -q mended state' } },
    });

    const command = 'echo mended >state; rm old; touch run.tmp kept.txt';
    jeeves.gemini.script(callTool('run_bash', { command }), 'Mended.');
    await jeeves.say('/fix app it is broken');
    await jeeves.tap(/Push/);

    const [branch] = git(origin, 'branch', '--list', '--format=%(refname)', '*/*').split('\n');
    expect(git(origin, 'diff', '--name-status', `--relative=${FOLDER}`, 'main', branch)).toBe(
      'A\tkept.txt\nD\told\nM\tstate',
    );
    expect(git(origin, 'diff', '--shortstat', 'main', branch)).toContain('3 files changed');
    expect(jeeves.replies.map(({ text }) => text).join()).toContain('Before: ❌ exit 1\nAfter: ✅');
    expect(readdirSync(join(jeeves.workDir, 'state/sandboxes/app')).join()).not.toContain(
      'translation',
    );
  });

  it('is not made when nothing in the folder is committed', async () => {
    const whole = createWhole();
    writeFiles(whole, { 'loose/a': '' });
    const { run } = await createProject({ entry: { projectPath: join(whole, 'loose') } });
    expect((await run('ls')).error).toBe('NO_GIT_REMOTE');
  });
});
