import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { DAY, HOUR } from '../../habitat/core/base/clock.ts';
import { unifiedDiff } from '../../habitat/core/base/diff.ts';
import { gitDiff, gitLog, gitPull, gitShow } from '../../habitat/git/history.ts';
import { gitState } from '../../habitat/git/state.ts';
import { LocalSource } from '../../habitat/machines/local-source.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { commitFiles, createRepository, git, GIT_ENV } from '../support/git.ts';

const sourceOf = (folder, env = {}) =>
  new LocalSource(folder, { env: { ...GIT_ENV, TZ: 'UTC', ...env } });
const subjectsOf = ({ commits }) => commits.map(({ subject }) => subject);

function cloned() {
  const origin = createRepository({ 'a.txt': 'one\n' });
  const folder = temporaryFolder();
  git(folder, 'clone', '--quiet', origin, '.');
  return { origin, folder, source: sourceOf(folder) };
}

function commitAt(folder, date, files, message) {
  writeFiles(folder, files);
  git(folder, 'add', '--all');
  const env = { ...GIT_ENV, GIT_COMMITTER_DATE: date };
  execFileSync('git', ['commit', '--quiet', '--message', message], { cwd: folder, env });
}

describe('the state of a checkout', () => {
  it('has the branch, last commit, changes, and distance from the upstream', async () => {
    const { origin, folder, source } = cloned();
    commitFiles(origin, { 'b.txt': '' });
    commitFiles(origin, { 'c.txt': '' });
    git(folder, 'fetch');
    commitFiles(folder, { 'd.txt': '' }, 'Add d');
    writeFiles(folder, { 'a.txt': 'two\n', 'née.txt': '' });

    expect(await gitState(source, Date.now())).toMatchObject({
      branch: 'main',
      lastCommit: { subject: 'Add d', author: 'Test' },
      uncommitted: 2,
      changes: [' M a.txt', '?? née.txt'],
      upstream: 'origin/main',
      ahead: 1,
      behind: 2,
    });
  });

  it('dates that distance by the last fetch that reached the upstream', async () => {
    const { origin, folder, source } = cloned();
    const asOf = async (daysOn) =>
      (await gitState(source, Date.now() + daysOn * DAY + HOUR / 6)).asOf;
    const fetchOn = (day, ...args) => {
      spawnSync('git', ['fetch', ...args], { cwd: folder, env: GIT_ENV });
      const time = new Date(Date.now() + day * DAY);
      utimesSync(join(folder, '.git/FETCH_HEAD'), time, time);
    };
    expect(await asOf(9)).toBe('the last fetch, 9 days ago');

    fetchOn(4);
    expect(await asOf(9)).toBe('the last fetch, 5 days ago');

    git(origin, 'branch', 'other');
    fetchOn(6, 'origin', 'other');
    expect(await asOf(9)).toBe('the last fetch, 9 days ago');

    rmSync(origin, { recursive: true });
    fetchOn(8);
    expect(await asOf(9)).toBe('the last fetch, 9 days ago');

    rmSync(join(folder, '.git/logs'), { recursive: true });
    expect(await asOf(9)).toBe('the last fetch, whose time is not known');

    git(folder, 'checkout', '--track', '-b', 'next', 'main');
    expect(await asOf(9)).toBe('now');
  });

  it('knows a plain folder, an empty repository and a detached head', async () => {
    const folder = temporaryFolder();
    expect(await gitState(sourceOf(folder), Date.now())).toBeUndefined();

    git(folder, 'init', '--initial-branch', 'v1.2/x');
    expect(await gitState(sourceOf(folder), Date.now())).toEqual({
      branch: 'v1.2/x',
      uncommitted: 0,
    });
    expect(await gitLog(sourceOf(folder), {})).toEqual({ commits: [], hasMore: false });

    git(folder, 'checkout', '--detach', commitFiles(folder, {}));
    expect((await gitState(sourceOf(folder), Date.now())).branch).toBe('(detached)');
  });

  it('is not that of a repository named in the environment', async () => {
    const other = createRepository({});
    git(other, 'branch', '--move', 'other');
    const source = sourceOf(createRepository({}), { GIT_DIR: join(other, '.git') });
    expect((await gitState(source, Date.now())).branch).toBe('main');
  });
});

describe('history', () => {
  function withHistory() {
    const folder = temporaryFolder();
    git(folder, 'init');
    commitAt(folder, '2020-01-01T12:00:00Z', { 'a.txt': 'one\n' }, 'First');
    commitAt(folder, '2020-01-05T00:00:01Z', { 'b.txt': 'two\n' }, 'Second\n\nBecause.');
    commitFiles(folder, { 'a.txt': 'three\n' }, 'Third');
    return { folder, source: sourceOf(folder) };
  }

  it('is listed by count, time, path and range', async () => {
    const { source } = withHistory();
    const log = async (query) => subjectsOf(await gitLog(source, query));

    expect(await gitLog(source, { limit: 1 })).toMatchObject({
      commits: [{ subject: 'Third' }],
      hasMore: true,
    });
    expect(await log({ since: 'Yesterday' })).toEqual(['Third']);
    expect(await log({ since: 'last week' })).toEqual(['Third']);
    expect(await log({ since: '24h' })).toEqual(['Third']);
    expect(await log({ since: '2020-01-05' })).toEqual(['Third', 'Second']);
    expect(await log({ path: 'a.txt' })).toEqual(['Third', 'First']);
    expect(await log({ ref: 'HEAD~2..HEAD~1' })).toEqual(['Second']);
    await expect(log({ since: 'a while' })).rejects.toThrow(/Give since as/);
    await expect(log({ ref: 'nowhere' })).rejects.toThrow(/names no commit/);
  });

  it('shows a commit, the first one included', async () => {
    const { source } = withHistory();
    expect(await gitShow(source, { ref: 'HEAD~1' })).toMatchObject({
      commit: { subject: 'Second', body: 'Because.' },
      files: ['b.txt'],
      diff: expect.stringContaining('+two'),
    });
    expect((await gitShow(source, { ref: 'HEAD~2' })).diff).toContain('+one');
  });

  it('diffs the working files against HEAD or a time', async () => {
    const { folder, source } = withHistory();
    expect((await gitDiff(source, {})).note).toBe('No tracked file changed.');

    writeFiles(folder, { 'b.txt': 'edited\n' });
    expect((await gitDiff(source, {})).diff).toContain('-two\n+edited');
    expect((await gitDiff(source, { since: 'yesterday' })).files).toEqual(['a.txt', 'b.txt']);
  });

  it('says when a diff was cut', async () => {
    const { folder, source } = withHistory();
    writeFiles(folder, { 'a.txt': 'a long line\n'.repeat(50_000) });
    const { diff, note } = await gitDiff(source, {});
    expect(diff.length).toBeLessThan(41_000);
    expect(note).toContain('was cut');
  });

  it('withholds a secret under a file that became a folder', async () => {
    const folder = createRepository({ config: 'plain\n' });
    rmSync(join(folder, 'config'));
    commitFiles(folder, { 'config/.env': 'KEY=private\n' });

    const { diff, withheld } = await gitShow(sourceOf(folder), {});
    expect(withheld).toEqual(['config/.env']);
    expect(diff).toMatch(/^(?!.*private).*-plain/s);
  });

  it('keeps a project that is one folder of a repository to that folder', async () => {
    const folder = createRepository({ 'api/a.txt': 'mine\n', 'web/b.txt': 'theirs\n' });
    commitFiles(folder, { 'web/b.txt': 'theirs again\n' }, 'Change the web');
    writeFiles(folder, { 'web/b.txt': '' });
    const source = sourceOf(join(folder, 'api'));

    expect((await gitShow(source, { ref: 'HEAD~1' })).files).toEqual(['a.txt']);
    expect((await gitState(source, Date.now())).uncommitted).toBe(0);
    expect(subjectsOf(await gitLog(source, {}))).toEqual(['Start the project']);
  });
});

describe('a pull', () => {
  it('fast-forwards, and lists what came', async () => {
    const { origin, source } = cloned();
    expect(await gitPull(source)).toMatchObject({ pulled: false });
    commitFiles(origin, { 'b.txt': '' }, 'Add b');
    expect(subjectsOf(await gitPull(source))).toEqual(['Add b']);
  });

  it("never merges, rebases or stashes, whatever the checkout's config says", async () => {
    const { origin, folder, source } = cloned();
    git(folder, 'config', 'pull.rebase', 'true');
    git(folder, 'config', 'merge.autoStash', 'true');
    commitFiles(origin, { 'a.txt': 'theirs\n' });

    writeFiles(folder, { 'a.txt': 'mine\n' });
    await expect(gitPull(source)).rejects.toThrow(/Uncommitted changes are in the way/);

    const mine = commitFiles(folder, {});
    await expect(gitPull(source)).rejects.toThrow(/has diverged/);
    expect(git(folder, 'rev-parse', 'HEAD')).toBe(mine);
  });
});

it("runs no program that a repository's own config or hooks name", async () => {
  const { origin, folder, source } = cloned();
  const marker = join(temporaryFolder(), 'ran');
  const program = join(folder, '.git/hooks/post-index-change');
  for (const hook of [program, join(folder, '.git/hooks/post-merge')]) {
    writeFiles('/', { [hook]: `#!/bin/sh\ntouch ${marker}\n` });
    chmodSync(hook, 0o755);
  }
  commitFiles(origin, { 'b.txt': '' });
  await gitPull(source);

  writeFiles(folder, { '.git/info/attributes': '* filter=x diff=x\n', 'a.txt': 'two\n' });
  utimesSync(join(folder, 'a.txt'), 1, 1);
  for (const key of [
    'core.fsmonitor',
    'core.pager',
    'diff.external',
    'diff.x.textconv',
    'diff.x.command',
    'filter.x.clean',
    'filter.x.process',
  ]) {
    git(folder, 'config', key, program);
  }
  git(folder, 'config', 'filter.x.required', 'true');

  expect((await gitState(source, Date.now())).uncommitted).toBe(1);
  expect((await gitDiff(source, {})).diff).toContain('+two');
  expect((await gitShow(source, { ref: 'HEAD~1' })).diff).toContain('+one');
  expect(existsSync(marker)).toBe(false);

  // Plain git does run them, so the check above can fail.
  expect(() => git(folder, 'status')).toThrow();
  expect(existsSync(marker)).toBe(true);
});

it('shows every line of a rewrite that is too large to diff', async () => {
  const lines = (word) => Array.from({ length: 3000 }, (_, n) => `${word} ${n}\n`).join('');
  const diff = await unifiedDiff(lines('old'), lines('new'));
  expect([diff.match(/^-old/gm).length, diff.match(/^\+new/gm).length]).toEqual([3000, 3000]);
});
