// The life of a working copy, which is the same on both runtimes.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { MINUTE } from '../../habitat/core/base/clock.ts';
import { removeFolder } from '../../habitat/sandbox/folders.ts';
import { pruneSandboxes } from '../../habitat/sandbox/pruning.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { commitFiles, createRepository, git } from '../support/git.ts';
import { createJeeves } from '../support/habitat.ts';
import { createProject, processesWith, startDagger } from './support.ts';

const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\n';

describe.each(['bubblewrap', 'dagger'])('a sandbox on %s', (runtime) => {
  const create = async (options = {}) =>
    createProject({ ...options, env: runtime === 'dagger' ? (await startDagger()).env : {} });

  it('keeps its own work through new commits and a restart', async () => {
    const { jeeves, checkout, output } = await create({ files: { 'a.txt': LINES } });
    await output(
      'echo own >own.txt; git add .; git commit -qm Own; sed -i s/one/1/ a.txt; echo x >loose',
    );

    commitFiles(checkout, { 'a.txt': LINES.replace('six', '6') }, 'Second');
    expect(await output('echo $(cat a.txt own.txt loose)')).toBe('1 two three four five 6 own x');

    await jeeves.restart();
    commitFiles(checkout, { 'b.txt': 'b\n' }, 'Third');
    expect(await output('echo $(git log -3 --format=%s; head -1 a.txt)')).toBe(
      'Own Third Second 1',
    );
    expect(git(checkout, 'status', '--porcelain')).toBe('');
  });

  it('tests a commit from a task in a fresh copy, which has nothing else of the task', async () => {
    const entry = { bridgeProvisioning: { setupCommands: ['echo ready >installed'] } };
    const { jeeves, project, checkout } = await create({ entry });
    const { sandboxes } = jeeves.services;
    const base = await sandboxes.mirrorOf(project()).update();
    const task = sandboxes.forTask(project(), { name: 'fix-1', branch: 'fix/one', base });

    expect(await task.commitAll('Nothing')).toBe(base);
    await task.run('echo fixed >README.md; echo forged >installed');
    const commit = await task.commitAll("Fix the owner's bug");
    const bundle = join(temporaryFolder(), 'fix.bundle');
    expect(await task.exportBundle(bundle)).toBe(commit);

    commitFiles(checkout, { later: '' });
    const fresh = await sandboxes.runFresh(
      project(),
      { base, bundle, commit },
      'cat README.md installed; ls',
    );
    expect(fresh.stdout).toBe('fixed\nready\nREADME.md\ninstalled\n');
    expect((await task.run('git branch --show-current; ls later')).stdout).toBe('fix/one\n');

    await task.discard();
    expect(readdirSync(join(jeeves.workDir, 'state/sandboxes/app/copies'))).toEqual([]);
  });
});

describe('a sandbox', () => {
  it('stays as it is, and says so, when its work conflicts with a new commit', async () => {
    const { checkout, run, output } = await createProject({ files: { 'a.txt': LINES } });
    await output('sed -i s/one/mine/ a.txt');
    commitFiles(checkout, { 'a.txt': LINES.replace('one', 'theirs') });

    expect(await run('head -1 a.txt; git stash list')).toMatchObject({
      stdout: 'mine\n',
      warning: expect.stringContaining('behind'),
    });
    await run('git reset -q --hard origin/live');
    expect(await run('head -1 a.txt')).toEqual({ stdout: 'theirs\n', stderr: '', exitCode: 0 });
  });

  it.each([
    ['a lock that a killed git left', 'touch .git/index.lock', 'rm .git/index.lock'],
    ['a damaged repository', 'mv .git/HEAD .git/lost', 'mv .git/lost .git/HEAD'],
  ])(
    'still runs commands with %s, and catches up once that is mended',
    async (_name, harm, mend) => {
      const { checkout, run } = await createProject();
      await run(`echo mine >README.md; ${harm}`);
      commitFiles(checkout, { later: 'later' });

      expect(await run(mend)).toMatchObject({
        exitCode: 0,
        warning: expect.stringContaining('stuck'),
      });
      expect(await run('cat README.md later')).toEqual({
        stdout: 'mine\nlater',
        stderr: '',
        exitCode: 0,
      });
    },
  );

  it('follows a checkout whose history was rewritten', async () => {
    const { checkout, output } = await createProject();
    commitFiles(checkout, { regret: '' });
    expect(await output('touch mine; ls')).toContain('regret');

    git(checkout, 'reset', '--hard', 'HEAD~');
    expect(await output('ls')).toBe('README.md\nmine');
  });

  it('has submodules, nested ones too, and follows them', async () => {
    const [inner, library] = [createRepository({ deep: '1' }), createRepository({ lib: '2' })];
    const { checkout, run, output } = await createProject();
    const submodule = (folder, ...args) =>
      git(folder, '-c', 'protocol.file.allow=always', 'submodule', ...args);
    submodule(library, 'add', inner, 'inner');
    commitFiles(library, {});
    submodule(checkout, 'add', library, 'my lib');
    submodule(checkout, 'update', '--init', '--recursive');
    commitFiles(checkout, {});
    expect(await output('cat "my lib/inner/deep" "my lib/lib"; git status --short')).toBe('12');

    commitFiles(join(checkout, 'my lib'), { lib: '3' });
    commitFiles(checkout, {});
    expect(await output('cat "my lib/lib"; printf mine >"my lib/lib"')).toBe('3');

    commitFiles(join(checkout, 'my lib'), { lib: '4' });
    commitFiles(checkout, {});
    expect(await run('cat "my lib/lib"')).toMatchObject({
      stdout: 'mine',
      warning: expect.any(String),
    });
  });

  it("does not let a repository's submodule name a repository on this machine", async () => {
    const { checkout, run } = await createProject();
    const other = createRepository({ private: 'words' });
    git(checkout, '-c', 'protocol.file.allow=always', 'submodule', 'add', other, 'other');
    commitFiles(checkout, {});
    git(checkout, 'submodule', 'deinit', '--all');

    expect((await run('cat other/private')).message).toContain('git submodule update --init');
  });

  it('is made from a shallow checkout, or from gitRemote when there is none', async () => {
    const origin = createRepository({ a: '1' });
    commitFiles(origin, { a: '2' });
    const shallow = temporaryFolder();
    git(shallow, 'clone', '--depth=1', `file://${origin}`, '.');
    expect(await (await createProject({ entry: { projectPath: shallow } })).output('cat a')).toBe(
      '2',
    );

    const { jeeves, output } = await createProject({
      entry: { projectPath: 'none', gitRemote: origin },
    });
    expect(await output('cat a')).toBe('2');
    commitFiles(origin, { a: '3' });
    jeeves.clock.jump(2 * MINUTE);
    expect(await output('cat a')).toBe('3');

    await removeFolder(join(jeeves.workDir, 'state/sandboxes/app'));
    expect(await output('cat a')).toBe('3');
  });

  it('says what to do when there is no commit to start from', async () => {
    const folder = temporaryFolder();
    const { run } = await createProject({ entry: { projectPath: folder } });
    expect(await run('true')).toMatchObject({
      error: 'NO_GIT_REMOTE',
      message: expect.stringContaining('gitRemote'),
    });

    git(folder, 'init');
    expect((await run('true')).message).toContain('Commit first');
  });

  it("is set up again only when a manifest changes, and only on the owner's commit", async () => {
    const setUp = 'mkdir node_modules; cp package.json node_modules/; date +%N >node_modules/when';
    const { jeeves, checkout, output } = await createProject({
      files: { 'package.json': 'first', 'setup.sh': setUp },
      entry: {
        bridgeProvisioning: {
          setupCommands: ['sh setup.sh', 'mkdir ~/tool; touch ~/tool/a; chmod -R a-w ~/tool'],
        },
      },
    });
    onTestFinished(() => removeFolder(join(jeeves.workDir, 'state/sandboxes')));
    const when = await output('echo "touch node_modules/forged" >>setup.sh; cat node_modules/when');

    commitFiles(checkout, { 'index.js': '' });
    expect(await output('cat node_modules/when')).toBe(when);

    commitFiles(checkout, { 'package.json': 'second' });
    expect(
      await output('cat node_modules/package.json; ls ~ node_modules | grep -e tool -e forged'),
    ).toBe('secondtool');
    expect(await output('git status --short')).toBe('M setup.sh');
  });

  it('names a setup command that fails, and recovers once it is corrected', async () => {
    const entry = { bridgeProvisioning: { setupCommands: ['echo no luck >&2; exit 4'] } };
    const { jeeves, run, output } = await createProject({ entry });
    expect((await run('true')).message).toMatch(/setup command.*exited with 4.*\nno luck/s);

    jeeves.services.projects.update('app', { bridgeProvisioning: {} });
    expect(await output('echo fine')).toBe('fine');
  });

  it('has its skill repositories, and a skill that is copied in', async () => {
    const skillRepos = [
      { name: 'notes', gitRepo: createRepository({ 'SKILL.md': 'Take notes.' }) },
    ];
    const { output, sandbox } = await createProject({
      entry: { bridgeProvisioning: { skillRepos } },
    });
    expect(await output('ls -A /opt/notes')).toBe('SKILL.md');

    const skill = new Map([
      ['scripts/a.sh', Buffer.from('echo a')],
      ['.env', Buffer.from('KEY=1')],
    ]);
    const target = await sandbox().copyIn(skill, 'mine');
    expect(await output(`sh ${target}/scripts/a.sh; ls -A ${target}`)).toBe('a\nscripts');
  });

  it('stops when idle, and starts again on demand', async () => {
    const { jeeves, output } = await createProject();
    await output('touch kept');
    await jeeves.clock.advance(9 * MINUTE);
    expect((await jeeves.tool('bridge_list')).count).toBe(1);

    await jeeves.clock.advance(2 * MINUTE);
    await expect.poll(() => processesWith(jeeves.workDir)).toEqual([]);
    expect(await output('ls kept')).toBe('kept');
  });

  it('is started once for commands that come together, and again after it dies', async () => {
    const { jeeves, output } = await createProject();
    const namespaces = await Promise.all([1, 2, 3].map(() => output('readlink /proc/self/ns/pid')));
    expect(new Set(namespaces).size).toBe(1);

    process.kill(Math.min(...processesWith(jeeves.workDir)), 'SIGKILL');
    await expect.poll(async () => (await jeeves.tool('bridge_list')).count).toBe(0);
    expect(await output('echo back')).toBe('back');
  });

  it('goes with its project, so that the next one of that id finds nothing of it', async () => {
    const { jeeves, project, output } = await createProject();
    const entry = project();
    await output('touch work; mkdir kept; touch kept/a; chmod a-w kept');
    await jeeves.services.bridges.startBridge('app');

    await jeeves.tool('agents_remove', { agentId: 'app' });
    expect(processesWith(jeeves.workDir)).toEqual([]);
    expect(existsSync(join(jeeves.workDir, 'state/sandboxes/app'))).toBe(false);

    jeeves.services.projects.add(entry);
    expect(await output('ls')).toBe('README.md');
  });

  it('is made from a detached worktree, under long paths with spaces and accents', async () => {
    const far = join(temporaryFolder(), "it's a naïve ☕ path".repeat(8));
    const worktree = join(far, 'work tree');
    git(createRepository({ 'é ü.txt': 'here' }), 'worktree', 'add', '--detach', worktree);
    const agents = [{ id: 'app', projectPath: worktree }];
    writeFiles(far, { 'jeeves/config.json': JSON.stringify({ agents }) });
    const jeeves = await createJeeves({ workDir: join(far, 'jeeves') });

    expect((await jeeves.tool('run_bash', { agentId: 'app', command: 'cat é*' })).stdout).toBe(
      'here',
    );
  });

  it('prunes old logs and images, but not the newest image or a working copy', async () => {
    const { jeeves, output } = await createProject();
    await output('touch work');
    jeeves.services.projects.update('app', { bridgeProvisioning: { setupCommands: ['true'] } });
    await output('true');
    await jeeves.restart();
    await pruneSandboxes(jeeves.services.workspace, Date.now() + 30 * 24 * 60 * MINUTE);

    const folder = join(jeeves.workDir, 'state/sandboxes/app');
    expect(readdirSync(join(folder, 'images')).filter((name) => name !== '.lock')).toHaveLength(1);
    expect(existsSync(join(folder, 'copies/main/workspace/work'))).toBe(true);
    expect(readdirSync(join(jeeves.sessionsDir, 'logs'))).toEqual([]);
  });
});
