import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { findCheckouts } from '../../../habitat/features/projects/checkouts.ts';
import { detect } from '../../../habitat/features/projects/detect.ts';
import { LocalSource } from '../../../habitat/machines/local-source.ts';
import { temporaryFolder } from '../../support/folders.ts';

const empty = (...paths) => Object.fromEntries(paths.map((path) => [path, '']));
const NPM = { 'package.json': '{"scripts": {"test": "vitest"}}' };

function detectIn(files, settings = {}) {
  const projectPath = temporaryFolder(files);
  return detect({ id: 'a', name: 'a', projectPath, ...settings }, new LocalSource(projectPath));
}

describe('detection', () => {
  it.each([
    [
      ['logs/app.log', 'logs/events.jsonl'],
      ['logs/*.log', 'logs/*.jsonl'],
    ],
    [['log/2024/01/app.log'], ['log/**/*.log']],
    [['storage/logs/laravel.log'], ['storage/logs/*.log']],
    [['logs/.gitkeep'], ['logs/*.log']],
    [['server.log', 'train.jsonl'], ['*.log']],
    [['npm-debug.log', 'log/logger.go', 'node_modules/x/logs/a.log'], undefined],
  ])('finds in %j the logs %j', async (paths, patterns) => {
    const { logPatterns } = await detectIn(empty(...paths));
    expect(logPatterns?.map(({ pattern }) => pattern)).toEqual(patterns);
  });

  it.each([
    [NPM, 'npm test'],
    [{ ...NPM, ...empty('pnpm-lock.yaml') }, 'pnpm test'],
    [{ 'package.json': '{"scripts": {"test": "echo \\"Error: no test specified\\""}}' }, undefined],
    [{ 'package.json': '{', Makefile: 'build:\n\ntest: build\n' }, 'make test'],
    [empty('pyproject.toml', 'uv.lock', 'tests/test_a.py'), 'uv run pytest'],
    [empty('requirements.txt'), undefined],
    [empty('go.mod'), 'go test ./...'],
  ])('finds in %j the test command %s', async (files, command) => {
    expect((await detectIn(files)).testCommand).toBe(command);
  });

  it('offers nothing that is set already', async () => {
    const files = { ...NPM, ...empty('STATUS.md', 'logs/a.log') };
    const settings = { commands: { test: 'x' }, logPatterns: [{ pattern: 'x', format: 'plain' }] };
    expect(await detectIn(files, settings)).toEqual({ statusFile: 'STATUS.md' });
  });
});

describe('finding checkouts', () => {
  it('looks three levels down, and not into checkouts, hidden folders or node_modules', async () => {
    const wanted = ['api', 'work/team/web'];
    const others = ['api/vendor/x', '.cache/x', 'node_modules/x', 'a/b/c/d'];
    const folder = temporaryFolder(
      empty(...[...wanted, ...others].map((path) => `${path}/.git/HEAD`)),
    );

    expect(await findCheckouts(folder)).toEqual(wanted.map((path) => join(folder, path)));
    await expect(findCheckouts(join(folder, 'none'))).rejects.toThrow(/does not exist/);
  });
});
