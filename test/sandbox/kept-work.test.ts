// Whatever deletes or renews a sandbox keeps its work. Each test gets it back as the message says.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { commitFiles, createRepository, git, GIT_ENV } from '../support/git.ts';
import { createProject, startDagger } from './support.ts';

async function remove({ jeeves }) {
  const { message } = await jeeves.tool('agents_remove', { agentId: 'app' });
  expect(existsSync(join(jeeves.workDir, 'state/sandboxes/app'))).toBe(false);
  return message;
}

function follow(message: string, checkout: string) {
  for (const command of message.match(/^ +git .*/gm)) {
    execSync(command, { cwd: checkout, env: GIT_ENV, stdio: 'pipe' });
  }
}

const kept = (folder: string, path: string) => git(folder, 'show', `sandbox/kept-work:${path}`);

describe('removing a project', () => {
  it.each(['bubblewrap', 'dagger'])('keeps all the work of its sandbox on %s', async (runtime) => {
    const env = runtime === 'dagger' ? (await startDagger()).env : {};
    const app = await createProject({ env, files: { 'a.txt': 'a', '.gitignore': 'build' } });
    await app.output(`git checkout -qb idea; git commit -q --allow-empty -m Idea; git checkout -q -
      echo own >own.txt; git add .; git commit -qm Own
      echo stashed >a.txt; git stash -q
      echo edited >a.txt; echo new >'né w.txt'; touch build .git/index.lock`);

    follow(await remove(app), app.checkout);
    const show = (...args) => git(app.checkout, ...args);
    expect(['a.txt', 'own.txt', 'né w.txt'].map((path) => kept(app.checkout, path))).toEqual([
      'edited',
      'own',
      'new',
    ]);
    expect(show('log', '--format=%s', 'HEAD..sandbox/kept-work~')).toBe('Own');
    expect(show('log', '--format=%s', 'HEAD..sandbox/idea')).toBe('Idea');
    expect(show('show', `${show('branch', '-r', '--list', '*stash*')}:a.txt`)).toBe('stashed');
    expect(show('ls-tree', 'sandbox/kept-work')).not.toContain('build');
  });

  it('keeps nothing of a sandbox that was only set up and followed its project', async () => {
    const entry = { bridgeProvisioning: { setupCommands: ['touch installed'] } };
    const app = await createProject({ entry });
    commitFiles(app.checkout, { regret: '' });
    await app.output('true');
    git(app.checkout, 'commit', '--amend', '-m', 'Rewritten');
    await app.output('true');

    expect(await remove(app)).not.toContain('sandbox');
    expect(existsSync(join(app.jeeves.workDir, 'state/kept-work'))).toBe(false);
  });

  it("keeps a task's work too, when the checkout is gone and the set-up is broken", async () => {
    const app = await createProject();
    const { sandboxes } = app.jeeves.services;
    const base = await sandboxes.mirrorOf(app.project()).update();
    const task = sandboxes.forTask(app.project(), { name: 'one', branch: 'fix', base });
    await task.run('echo fixed >README.md');
    await app.jeeves.restart();
    app.jeeves.services.projects.update('app', {
      bridgeProvisioning: { setupCommands: ['false'] },
    });
    rmSync(app.checkout, { recursive: true });

    const [, bundle] = /fetch '?([^' ]+)/.exec(await remove(app));
    const clone = temporaryFolder();
    git(clone, 'clone', '-b', 'kept-work', bundle, '.');
    expect(readFileSync(join(clone, 'README.md'), 'utf8')).toBe('fixed\n');
  });

  it('keeps the work in a shallow clone, and in its submodule', async () => {
    const origin = createRepository({ a: '1' });
    commitFiles(origin, { a: '2' });
    const shallow = temporaryFolder();
    git(shallow, 'clone', '--depth=1', `file://${origin}`, '.');
    const library = createRepository({ lib: '1' });
    git(shallow, '-c', 'protocol.file.allow=always', 'submodule', 'add', library, 'my lib');
    commitFiles(shallow, {});
    const app = await createProject({ entry: { projectPath: shallow } });
    await app.output('echo 3 >a; echo mine >"my lib/lib"');

    follow(await remove(app), shallow);
    expect([kept(shallow, 'a'), kept(join(shallow, 'my lib'), 'lib')]).toEqual(['3', 'mine']);
  });

  it.each([
    ['git is damaged there', 'rm .git/HEAD', false],
    ['another runtime is now in use', 'true', true],
  ])('sets the files aside when %s', async (_name, harm, movesToDagger) => {
    const env = movesToDagger ? (await startDagger()).env : {};
    const app = await createProject({ env, config: { bridgeRuntime: 'bubblewrap' } });
    await app.output(`echo mine >work; ${harm}`);
    if (movesToDagger) {
      const config = { agents: [app.project()], bridgeRuntime: 'dagger' };
      writeFiles(app.jeeves.workDir, { 'config.json': JSON.stringify(config) });
    }

    const [, folder] = /could not be bundled.*kept in (\S+)\. /s.exec(await remove(app));
    expect(readFileSync(join(folder, 'work'), 'utf8')).toBe('mine\n');
  });
});

it("keeps a retired task's work", async () => {
  const { jeeves, project, checkout } = await createProject();
  const { sandboxes } = jeeves.services;
  const base = await sandboxes.mirrorOf(project()).update();
  const task = sandboxes.forTask(project(), { name: 'one', branch: 'fix', base });
  await task.run('echo fixed >README.md');

  follow(await task.retire(), checkout);
  expect(kept(checkout, 'README.md')).toBe('fixed');
  expect(existsSync(join(jeeves.workDir, 'state/sandboxes/app/copies/task-one'))).toBe(false);
});

it("does not let a new set-up overwrite the sandbox's own files", async () => {
  const { jeeves, output } = await createProject();
  await output('mkdir out; echo mine | tee loose out/committed; git add out; git commit -qm Own');
  const setUp = 'mkdir out; echo made | tee loose out/committed out/other >fresh';
  jeeves.services.projects.update('app', { bridgeProvisioning: { setupCommands: [setUp] } });

  expect(await output('echo $(cat loose out/committed out/other fresh)')).toBe(
    'mine mine made made',
  );
  expect(await output('git status --short')).toBe('A  loose');
});
