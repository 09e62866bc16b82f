import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { confine, expandHome, isInside, isSecretPath } from '../../../habitat/core/base/paths.ts';
import { temporaryFolder } from '../../support/folders.ts';

const failsWith = (code) => expect.objectContaining({ code });

describe('secret files', () => {
  it.each([
    '.env',
    '.ENV',
    'app/.env.production',
    '.env.local.bak',
    '.env~',
    '.envrc',
    '.env.example.local',
    'prod.env',
    'prod.env.bak',
    '..env.swp',
    '.env/',
    '.env/.',
    'secrets.json',
    'secrets.json.1a2b.tmp',
    'state/jeeves.db-wal',
    'id_ed25519',
    'certs/server.key',
    'tls.pem',
    '.ssh/config',
    '.aws/credentials',
    '.npmrc',
    '.git-credentials',
  ])('%s is one', (path) => {
    expect(isSecretPath(path)).toBe(true);
  });

  it.each([
    '.env.example',
    '.env.sample',
    '.env.local.template',
    'env.example',
    'example.env',
    'src/env.ts',
    'vite.env.d.ts',
    'environment.yml',
    'id_rsa.pub',
    'keyboard.ts',
    'docs/secrets.md',
  ])('%s is not', (path) => {
    expect(isSecretPath(path)).toBe(false);
  });
});

describe('confinement', () => {
  function folders() {
    const base = temporaryFolder({ 'app/a.txt': '', 'app/.env': '', 'app-other/b.txt': '' });
    return { base, root: join(base, 'app') };
  }

  it('takes relative and absolute paths, whether or not they exist', () => {
    const { root } = folders();
    expect(confine(root, 'src/../a.txt')).toBe(join(root, 'a.txt'));
    expect(confine(root, join(root, 'new/file'))).toBe(join(root, 'new/file'));
    expect(confine(root, '..hidden')).toBe(join(root, '..hidden'));
  });

  it('refuses a neighbour whose name merely starts the same', () => {
    const { base, root } = folders();
    expect(isInside(root, join(base, 'app-other'))).toBe(false);
    expect(() => confine(root, '../app-other/b.txt')).toThrow(failsWith('OUTSIDE_ALLOWED_PATH'));
  });

  it('follows links, also those that lead nowhere yet', () => {
    const { base, root } = folders();
    symlinkSync(join(base, 'app-other'), join(root, 'out'));
    symlinkSync('../not-yet', join(root, 'dangling'));
    symlinkSync('.env', join(root, 'settings'));

    expect(() => confine(root, 'out/b.txt')).toThrow(failsWith('OUTSIDE_ALLOWED_PATH'));
    expect(() => confine(root, 'dangling/file')).toThrow(failsWith('OUTSIDE_ALLOWED_PATH'));
    expect(() => confine(root, 'settings')).toThrow(failsWith('PERMISSION_DENIED'));
  });

  it('works in a root that is itself a link', () => {
    const { base, root } = folders();
    symlinkSync(root, join(base, 'current'));
    expect(confine(join(base, 'current'), 'a.txt')).toBe(join(root, 'a.txt'));
  });

  it('refuses a NUL', () => {
    expect(() => confine(folders().root, 'a.txt\0')).toThrow(failsWith('INVALID_INPUT'));
  });

  it('expands only the home of the current user', () => {
    const expanded = ['~', '~/a', '~ann/a', 'a/~'].map((path) => expandHome(path, '/home/me'));
    expect(expanded).toEqual(['/home/me', '/home/me/a', '~ann/a', 'a/~']);
  });
});
