import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { resolveLocations } from '../../../habitat/core/workspace/locations.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { SAVED_FORMS } from '../../support/saved-forms.ts';
import { openWorkspace } from '../../../habitat/workspace.ts';

function open(files = {}, env = {}) {
  const workDir = temporaryFolder(files);
  return openWorkspace({ workDir, env: { HOME: '/home/me', ...env } });
}

describe('locations', () => {
  const HOME = '/home/me';

  it('default to folders under the home', () => {
    expect(resolveLocations({ env: { HOME } })).toMatchObject({
      workDir: '/home/me/habitats',
      sessionsDir: '/home/me/habitats-sessions',
      configPath: '/home/me/habitats/config.json',
    });
  });

  it('come from a flag, else the environment, else .env', () => {
    const folder = temporaryFolder({ '.env': 'JEEVES_WORK_DIR=./from-file\n' });
    const env = { HOME, JEEVES_ENV_FILE: join(folder, '.env') };
    const workDirWith = (options) => resolveLocations({ envPrefix: 'JEEVES', ...options }).workDir;
    const withVariable = { ...env, JEEVES_WORK_DIR: '~/from-env' };

    expect(workDirWith({ env })).toBe(join(folder, 'from-file'));
    expect(workDirWith({ env: withVariable })).toBe('/home/me/from-env');
    expect(workDirWith({ env: withVariable, workDir: '/from-flag' })).toBe('/from-flag');
  });

  it('give each work dir sessions of its own', () => {
    expect(resolveLocations({ env: { HOME }, workDir: '/srv/a/' }).sessionsDir).toBe(
      '/srv/a-sessions',
    );
  });

  it("never include the current folder's .env", () => {
    expect(resolveLocations({ env: { HOME }, workDir: '/srv/a' }).envFiles).toEqual([
      '/srv/a/.env',
    ]);
  });
});

describe('variables', () => {
  it.each(SAVED_FORMS)('are read from a .env with %s', (_name, save) => {
    const workspace = open({ '.env': save('FIRST=café\n# note\nexport SECOND = "a b" # why\n') });
    expect([workspace.env('FIRST'), workspace.env('SECOND')]).toEqual(['café', 'a b']);
  });

  it('come from the environment, else .env, else secrets.json, and an empty one is unset', () => {
    const workspace = open(
      {
        '.env': 'A=file\nB=file\nC=\n',
        'secrets.json': '{"A":"secret","B":"secret","C":"secret"}',
      },
      { A: 'process', B: '' },
    );
    expect(['A', 'B', 'C', 'D', 'constructor'].map((name) => workspace.env(name))).toEqual([
      'process',
      'file',
      'secret',
      undefined,
      undefined,
    ]);
  });

  it("do not reach a child process when they are Jeeves's keys or come from its files", () => {
    const env = {
      SSH_AUTH_SOCK: '/agent',
      TELEGRAM_BOT_TOKEN: 't',
      GOOGLE_GENERATIVE_AI_API_KEY: 'k',
    };
    expect(open({ '.env': 'OTHER=1' }, env).childEnv()).toEqual({
      HOME: '/home/me',
      SSH_AUTH_SOCK: '/agent',
    });
  });

  it('place a path from the config', () => {
    const workspace = open();
    expect(['~/a', 'repos/b', '/c'].map((path) => workspace.resolvePath(path))).toEqual([
      '/home/me/a',
      join(workspace.workDir, 'repos/b'),
      '/c',
    ]);
  });
});

describe('secrets', () => {
  it('are saved for the owner alone, listed by name and removed', () => {
    const { secrets, workDir } = open();
    secrets.set('B_KEY', 'second');
    secrets.set('A_KEY', 'first\n"line"');

    expect(statSync(join(workDir, 'secrets.json')).mode & 0o777).toBe(0o600);
    expect([secrets.names(), secrets.get('A_KEY')]).toEqual([['A_KEY', 'B_KEY'], 'first\n"line"']);
    expect([secrets.remove('A_KEY'), secrets.remove('A_KEY'), secrets.remove('toString')]).toEqual([
      true,
      false,
      false,
    ]);
  });

  it.each(SAVED_FORMS)('are read from a file with %s', (_name, save) => {
    const { secrets } = open({ 'secrets.json': save('{\n  // mine\n  "A": "pâté",\n}\n') });
    expect(secrets.get('A')).toBe('pâté');
  });

  it('refuse a bad name without repeating it, since it may be the value', () => {
    expect(() => open().secrets.set('sk-live-123', 'x')).toThrow(/^(?!.*sk-live)Name a secret/);
    expect(() => open().secrets.set('__proto__', 'value')).toThrow(/Name a secret/);
  });

  it('are never written over, or quoted, when their file is broken', () => {
    const broken = '{\n"A": "hunter2-value"\n"B": "b"}';
    const { secrets, workDir } = open({ 'secrets.json': broken });

    expect(() => secrets.set('C', 'c')).toThrow(/^(?!.*hunter2).*line 3/);
    expect(readFileSync(join(workDir, 'secrets.json'), 'utf8')).toBe(broken);
  });

  it('is not rewritten when that would lose a byte that is not UTF-8', () => {
    const saved = Buffer.from('{"A": "pâté"}', 'latin1');
    const { secrets, workDir } = open({ 'secrets.json': saved });

    expect(() => secrets.set('B', 'b')).toThrow('not UTF-8');
    expect(readFileSync(join(workDir, 'secrets.json'))).toEqual(saved);
  });
});

describe('what is masked', () => {
  it('is every secret, every key, and whatever a project lists, from the moment it is saved', () => {
    const workspace = open(
      {
        '.env': 'TAVILY_API_KEY=from-the-file\nDATABASE_URL=postgres://db\nPLAIN=not-a-secret',
        'config.json':
          '{"agents": [{"id": "a", "projectPath": "/a", "secrets": ["DATABASE_URL"]}]}',
      },
      { TELEGRAM_BOT_TOKEN: 'from-the-process' },
    );
    const text = 'from-the-file postgres://db from-the-process not-a-secret added-later';
    expect(workspace.masker.text(text)).toBe('[secret] [secret] [secret] not-a-secret added-later');

    workspace.secrets.set('LATER', 'added-later');
    expect(workspace.masker.text('added-later')).toBe('[secret]');
  });

  it('stays masked when one of the files breaks', () => {
    const workspace = open({ 'secrets.json': '{"A": "known-value"}' });
    workspace.masker.text('');
    writeFiles(workspace.workDir, { 'secrets.json': '{' });
    expect(workspace.masker.text('known-value')).toBe('[secret]');
  });

  it('includes the sound files when another is broken from the start', () => {
    const workspace = open({
      'config.json': '{',
      '.env': 'TELEGRAM_BOT_TOKEN=123456:token',
      'secrets.json': '{"A": "known-value"}',
    });
    expect(workspace.masker.text('123456:token known-value')).toBe('[secret] [secret]');
  });
});
