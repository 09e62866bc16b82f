import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { serveOnLoopback } from '../../bot/selftest/stand-ins/loopback.ts';
import { cloneRepository } from '../../habitat/git/clone.ts';
import { temporaryFolder } from '../support/folders.ts';
import { createRepository, git, GIT_ENV } from '../support/git.ts';
import { serveRepository } from '../support/git-server.ts';

function setUp() {
  const folder = join(temporaryFolder(), 'repos/app');
  return {
    folder,
    clone: (url, { env = {}, ...options } = {}) =>
      cloneRepository(url, folder, { env: { ...GIT_ENV, ...env }, ...options }),
    leftBehind: () => readdirSync(dirname(folder)),
  };
}

function script(body) {
  const path = join(temporaryFolder({ program: `#!/bin/sh\n${body}\n` }), 'program');
  chmodSync(path, 0o755);
  return path;
}

const origin = () => createRepository({ 'README.md': 'Hello' });

describe('a clone', () => {
  it('reports its progress', async () => {
    const { clone, folder, leftBehind } = setUp();
    const phrases = [];
    await clone(`file://${origin()}`, { onProgress: (phrase) => phrases.push(phrase) });

    expect(readFileSync(join(folder, 'README.md'), 'utf8')).toBe('Hello');
    expect(phrases).toContainEqual(expect.stringMatching(/^(receiving|resolving) \d+%$/));
    expect(leftBehind()).toEqual(['app']);
  });

  it("uses the owner's credential helper, whatever else their shell has set", async () => {
    const { clone, folder } = setUp();
    const { url } = await serveRepository(origin(), 'me:pass');
    const helper = script('echo username=me; echo password=pass');
    const config = join(
      temporaryFolder({ config: `[credential]\nhelper = ${helper}\n` }),
      'config',
    );
    const shell = {
      EDITOR: 'vi',
      PAGER: 'less',
      GIT_DIR: '/elsewhere',
      GIT_WORK_TREE: '/elsewhere',
    };

    await clone(url, { env: { GIT_CONFIG_GLOBAL: config, ...shell } });
    expect(existsSync(join(folder, 'README.md'))).toBe(true);
  });

  it("reaches the owner's ssh command with their agent, and with prompts turned away", async () => {
    const { clone, folder } = setUp();
    const ssh = script(
      '[ "$SSH_AUTH_SOCK $SSH_ASKPASS_REQUIRE" = "/agent force" ] && ! $SSH_ASKPASS && sh -c "$2"',
    );
    const env = { GIT_SSH_COMMAND: ssh, GIT_SSH_VARIANT: 'simple', SSH_AUTH_SOCK: '/agent' };

    await clone(`git@git.invalid:${origin()}`, { env });
    expect(existsSync(join(folder, 'README.md'))).toBe(true);
  });

  it('runs plain ssh in batch mode, and a configured one as it is', async () => {
    const complain = script('echo "Ran with $*" >&2; exit 1');
    const bin = dirname(complain);
    symlinkSync(complain, join(bin, 'ssh'));
    writeFileSync(join(bin, 'config'), '[core]\nsshCommand = ssh -i mine\n');
    const env = { PATH: `${bin}:${process.env.PATH}` };
    const clone = (more) => setUp().clone('git@git.invalid:app', { env: { ...env, ...more } });

    await expect(clone({})).rejects.toThrow('Ran with -o BatchMode=yes');
    await expect(clone({ GIT_CONFIG_GLOBAL: join(bin, 'config') })).rejects.toThrow('with -i mine');
  });

  it('uses credentials in the URL once, and keeps them nowhere', async () => {
    const { clone, folder } = setUp();
    const { url } = await serveRepository(origin(), 'me:hunter2');
    await clone(url.replace('//', '//me:hunter2@'));

    const files = readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'));
    expect(git(folder, 'remote', 'get-url', 'origin')).toBe(url);
    expect(files.join()).not.toContain('hunter2');
  });

  it('clears away the draft of one that was killed long ago', async () => {
    const { clone, folder, leftBehind } = setUp();
    const [old, running] = ['.x.cloning-old', '.y.cloning-new'].map((name) =>
      join(dirname(folder), name),
    );
    for (const draft of [old, running]) mkdirSync(draft, { recursive: true });
    utimesSync(old, 0, 0);

    await clone(origin());
    expect(leftBehind()).toEqual(['.y.cloning-new', 'app']);
  });
});

describe('a clone that fails leaves nothing, and explains', () => {
  it('a password that it would have to ask for', async () => {
    const { clone, leftBehind } = setUp();
    const { url } = await serveRepository(origin(), 'me:pass');
    const env = { GIT_ASKPASS: script('echo me') };

    await expect(clone(url, { env })).rejects.toThrow(
      /Authentication failed.*could not read Username/,
    );
    await expect(clone(url.replace('//', '//me:wrong@'))).rejects.toThrow(
      /^(?!.*wrong)Authentication failed/,
    );
    expect(leftBehind()).toEqual([]);
  });

  it.each([
    ['git@git.invalid: Permission denied (publickey).', /no SSH key.*ssh-add/],
    ['Host key verification failed.', /does not trust that host/],
    ['ssh: Could not resolve hostname git.invalid', /could not be reached/],
  ])('what ssh means by "%s"', async (said, explanation) => {
    const { clone, leftBehind } = setUp();
    const env = { GIT_SSH_COMMAND: script(`echo '${said}' >&2; exit 255`) };

    await expect(clone('git@git.invalid:app.git', { env })).rejects.toThrow(explanation);
    expect(leftBehind()).toEqual([]);
  });

  it('a folder that is no repository, and a machine without git', async () => {
    const { clone, leftBehind } = setUp();
    await expect(clone(temporaryFolder())).rejects.toThrow(/There is no repository there/);
    await expect(clone(origin(), { env: { PATH: temporaryFolder() } })).rejects.toThrow(
      /Git is not installed/,
    );
    expect(leftBehind()).toEqual([]);
  });

  it('a server that never answers, or a stop', async () => {
    const { clone, leftBehind } = setUp();
    const stop = new AbortController();
    const server = await serveOnLoopback((request) => {
      if (request.url.includes('stop')) stop.abort(new Error('Stopped'));
      return new Promise(() => {});
    });
    onTestFinished(() => server.close());

    await expect(clone(`${server.url}/a`, { silenceMs: 300 })).rejects.toThrow(/got no answer/);
    await expect(clone(`${server.url}/stop`, { signal: stop.signal })).rejects.toThrow('Stopped');
    expect(leftBehind()).toEqual([]);
  });
});
