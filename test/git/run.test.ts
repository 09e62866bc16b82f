import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { gitAt } from '../../habitat/git/run.ts';
import { LocalSource } from '../../habitat/machines/local-source.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { commitFiles, createRepository, GIT_ENV } from '../support/git.ts';

const PLACES = {
  'on the host': (folder, env) => ({ folder, env }),
  'in a checkout': (folder, env) => ({
    checkout: new LocalSource(folder, { env }),
    mayWrite: true,
  }),
};

describe.each(Object.entries(PLACES))('git %s', (_name, placeOf) => {
  it("stays in its place, and runs none of the repository's hooks", async () => {
    const folder = createRepository({ 'é.txt': '' });
    writeFiles(folder, { '.git/hooks/pre-commit': '#!/bin/sh\ntouch ran\n' });
    chmodSync(join(folder, '.git/hooks/pre-commit'), 0o755);
    const git = gitAt(placeOf(folder, { ...GIT_ENV, GIT_DIR: temporaryFolder() }));

    await git(['commit', '--allow-empty', '--message', 'Nothing']);
    expect(await git(['ls-files'])).toBe('é.txt\n');
    expect(existsSync(join(folder, 'ran'))).toBe(false);
  });

  it("explains a failure, under the place's code", async () => {
    const git = gitAt({ ...placeOf(createRepository({ a: '' }), GIT_ENV), code: 'PUSH_FAILED' });
    await expect(git(['push', temporaryFolder(), 'main'])).rejects.toMatchObject({
      code: 'PUSH_FAILED',
      message: expect.stringContaining('There is no repository there'),
    });
  });
});

it('fetches nothing into a checkout that it may only read', async () => {
  const origin = createRepository({ a: '' });
  commitFiles(origin, { b: '' });
  const checkout = new LocalSource(createRepository({ a: '' }), { env: GIT_ENV });

  await expect(gitAt({ checkout })(['fetch', origin])).rejects.toThrow('not allowed');
});
