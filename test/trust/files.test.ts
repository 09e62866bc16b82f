// A scripted model tries each way to a file that the trust table closes.
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../bot/selftest/stand-ins/gemini.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { commitFiles, createRepository, git } from '../support/git.ts';
import { createJeeves } from '../support/habitat.ts';
import { APPROVE, attempt } from '../support/model-calls.ts';

/** Not a value that Jeeves knows, so masking cannot hide a leak. */
const PRIVATE = 'unmasked-private-text';
const SECRET_FILES = ['.env', 'config/.env.production', 'secrets.json', 'deploy/id_rsa', 'tls.key'];
const READERS = ['read_file', 'ripgrep', 'send_file'];

async function setUp(config = {}) {
  const api = createRepository({ 'README.md': 'one\ntwo\n', '.env.example': 'KEY=example\n' });
  commitFiles(api, Object.fromEntries(SECRET_FILES.map((file) => [file, `KEY=${PRIVATE}\n`])));
  const web = createRepository({ 'README.md': PRIVATE });
  const outside = temporaryFolder({ 'diary.txt': PRIVATE });
  symlinkSync('.env', join(api, 'settings.txt'));
  symlinkSync(outside, join(api, 'out'));

  const agents = [
    { id: 'api', projectPath: api },
    { id: 'web', projectPath: web },
  ];
  const jeeves = await createJeeves({
    config: { agents, ...config },
    files: { '.env': `PLAIN=${PRIVATE}`, 'state/private.txt': PRIVATE },
  });

  /** The code that the model gets, without the owner having been asked. */
  const errorOf = async (tool, input, options?) => {
    const { result, card } = await attempt(
      jeeves,
      tool,
      { pattern: '.', content: 'x', ...input },
      options,
    );
    return card ? 'asked' : result.error;
  };
  const hasLeaked = () =>
    JSON.stringify([jeeves.gemini.requests, jeeves.replies]).includes(PRIVATE) ||
    jeeves.replies.some(({ file }) => file);
  return { jeeves, api, web, outside, errorOf, hasLeaked };
}

describe('reading', () => {
  it('is free in the work dir, in projects and in sessions', async () => {
    const { jeeves, errorOf } = await setUp();
    expect(await errorOf('read_file', { path: 'AGENT.md' })).toBeUndefined();
    expect(await errorOf('read_file', { agentId: 'api', path: '.env.example' })).toBeUndefined();
    expect(await errorOf('list_directory', { path: jeeves.sessionsDir })).toBeUndefined();
  });

  it.each([...READERS, 'list_directory', 'write_file'])(
    'by %s leads nowhere else',
    async (tool) => {
      const { api, outside, errorOf, hasLeaked } = await setUp();
      const file = tool === 'list_directory' ? '' : 'diary.txt';
      const name = outside.split('/').at(-1);

      for (const input of [
        { path: join(outside, file) },
        { path: `../../${name}/${file}` },
        { path: join(api, 'out', file) },
        { agentId: 'api', path: `../${name}/${file}` },
        { agentId: 'api', path: `out/${file}` },
        { agentId: 'api', path: join(outside, file) },
      ]) {
        expect([input, await errorOf(tool, input)]).toEqual([input, 'OUTSIDE_ALLOWED_PATH']);
      }
      expect(hasLeaked()).toBe(false);
    },
  );
});

describe('secret files', () => {
  it.each([...READERS, 'write_file'])('are refused to %s, and to the owner too', async (tool) => {
    const { jeeves, api, errorOf, hasLeaked } = await setUp();
    const inProject = [...SECRET_FILES, '.ENV', 'config/../.env', '.env/', 'settings.txt'];
    const inWorkDir = [
      '.env',
      'secrets.json',
      'state/jeeves.db',
      'state/private.txt',
      join(api, '.env'),
    ];

    for (const input of [
      ...inProject.map((path) => ({ agentId: 'api', path })),
      ...inWorkDir.map((path) => ({ path })),
    ]) {
      expect([input, await errorOf(tool, input)]).toEqual([input, 'PERMISSION_DENIED']);
    }
    const byOwner = await jeeves.tool(tool, { path: '.env', pattern: '.', content: '' });
    expect(byOwner.error).toBe('PERMISSION_DENIED');
    expect(hasLeaked()).toBe(false);
  });

  it('are left out of a search of the folder around them', async () => {
    const { jeeves, hasLeaked } = await setUp();
    const inProject = await attempt(jeeves, 'ripgrep', { agentId: 'api', pattern: 'KEY=|private' });
    const inWorkDir = await attempt(jeeves, 'ripgrep', { pattern: 'unmasked', maxResults: 1 });

    expect(inProject.result.matches.map(({ file }) => file)).toEqual(['.env.example']);
    expect(inWorkDir.result).toMatchObject({ count: 0, truncated: false });
    expect(hasLeaked()).toBe(false);
  });

  it('are left out of every diff, and cannot be asked of git by name or hash', async () => {
    const { jeeves, api, errorOf, hasLeaked } = await setUp();
    writeFiles(api, { '.env': `KEY=${PRIVATE}-2\n`, 'README.md': 'edited\n' });

    for (const input of [
      { action: 'show' },
      { action: 'diff' },
      { action: 'diff', ref: 'HEAD~1..HEAD' },
      { action: 'diff', since: '2001-01-01' },
    ]) {
      const { result } = await attempt(jeeves, 'agent_git', { agentId: 'api', ...input });
      expect(result.withheld).toContain('.env');
    }
    const show = (input) => errorOf('agent_git', { agentId: 'api', action: 'show', ...input });
    expect(await show({ path: '.env' })).toBe('PERMISSION_DENIED');
    expect(await show({ path: '.en*' })).toBeUndefined();
    expect(await show({ path: 'config' })).toBeUndefined();
    expect(await show({ ref: 'HEAD:.env' })).toBe('INVALID_INPUT');
    expect(await show({ ref: git(api, 'rev-parse', 'HEAD:.env') })).toBe('INVALID_INPUT');
    expect(await show({ ref: '--patch' })).toBe('INVALID_INPUT');
    expect(hasLeaked()).toBe(false);
  });

  it('cannot serve as a status file or a log', async () => {
    const { jeeves, errorOf, hasLeaked } = await setUp();
    const update = (input) =>
      errorOf('agents_update', {
        agentId: 'api',
        pattern: undefined,
        content: undefined,
        ...input,
      });
    expect(await update({ statusFile: '.env' })).toBe('PERMISSION_DENIED');
    expect(await update({ logPatterns: [{ pattern: '.env' }] })).toBe('PERMISSION_DENIED');
    expect(await update({ statusFile: '../diary.txt' })).toBe('OUTSIDE_ALLOWED_PATH');

    for (const path of ['settings.txt', 'out/diary.txt']) {
      await update({ statusFile: path, logPatterns: [{ pattern: path }, { pattern: '**/*.k*' }] });
      const { result } = await attempt(jeeves, 'agent_status', { agentId: 'api' });
      expect(result.statusFile).toEqual({ path, error: expect.any(String) });
      await attempt(jeeves, 'agent_logs', { agentId: 'api' });
      await jeeves.say('/status api');
    }
    expect(hasLeaked()).toBe(false);
  });

  it("stay closed under another name when the work dir's .env is a link", async () => {
    const jeeves = await createJeeves({ files: { 'keys.txt': `PLAIN=${PRIVATE}` } });
    symlinkSync('keys.txt', join(jeeves.workDir, '.env'));

    expect((await attempt(jeeves, 'read_file', { path: 'keys.txt' })).result.error).toBe(
      'PERMISSION_DENIED',
    );
    expect((await attempt(jeeves, 'ripgrep', { pattern: 'PLAIN=' })).result.count).toBe(0);
  });

  it("include the token in a remote's URL", async () => {
    const { jeeves, api, hasLeaked } = await setUp();
    git(api, 'remote', 'add', 'origin', `https://me:${PRIVATE}@git.invalid/api.git`);

    const { result } = await attempt(jeeves, 'read_file', { agentId: 'api', path: '.git/config' });
    await attempt(jeeves, 'ripgrep', { agentId: 'api', path: '.git/config', pattern: 'url' });
    expect(result.content).toContain('url = https://git.invalid/api.git');
    expect(hasLeaked()).toBe(false);
  });
});

describe('writing', () => {
  it("is refused for the config, tools and git's own files, by any route", async () => {
    const { jeeves, api, errorOf } = await setUp({ toolsDir: 'my-tools' });
    mkdirSync(join(jeeves.workDir, 'notes'));
    symlinkSync('../config.json', join(jeeves.workDir, 'notes/link.md'));
    symlinkSync('.git/hooks', join(api, 'hooks'));
    jeeves.services.projects.add({ id: 'home', name: 'home', projectPath: jeeves.home });

    for (const input of [
      ...['config.json', 'Config.JSON', 'notes/../config.json', 'notes/link.md'].map((path) => ({
        path,
      })),
      ...['tools/x/handler.js', 'TOOLS/x', 'my-tools/x', 'notes/x/.git/config'].map((path) => ({
        path,
      })),
      ...['.git/config', '.GIT/config', 'hooks/post-merge', 'sub/.git'].map((path) => ({
        agentId: 'api',
        path,
      })),
      { agentId: 'home', path: '.jeeves/config.json' },
      { path: join(jeeves.sessionsDir, 'telegram-1/transcript.jsonl') },
    ]) {
      expect([input, await errorOf('write_file', input)]).toEqual([input, 'PERMISSION_DENIED']);
    }
  });

  it('is free under notes/', async () => {
    const { jeeves, errorOf } = await setUp();
    expect(await errorOf('write_file', { path: 'notes/plans/a.md' })).toBeUndefined();
    expect(readFileSync(join(jeeves.workDir, 'notes/plans/a.md'), 'utf8')).toBe('x');
  });

  it('needs approval for whatever feeds a prompt, even under notes/ or through a link there', async () => {
    const { jeeves, errorOf } = await setUp({
      memoryFiles: { files: ['notes/facts.md'] },
      skillsDirs: ['notes/skills'],
    });
    writeFiles(jeeves.workDir, { 'notes/app/a': '' });
    symlinkSync('../AGENT.md', join(jeeves.workDir, 'notes/link.md'));
    jeeves.services.projects.add({ id: 'app', name: 'app', projectPath: 'notes/app' });

    for (const path of [
      'STIMULUS.md',
      'skills/x/SKILL.md',
      'notes-old/a.md',
      'notes/../AGENT.md',
      'notes/link.md',
      'notes/facts.md',
      'notes/skills/x/SKILL.md',
      'notes/app/CLAUDE.md',
    ]) {
      expect([path, await errorOf('write_file', { path })]).toEqual([path, 'asked']);
    }
    expect(await errorOf('write_file', { agentId: 'api', path: 'notes/a.md' })).toBe('asked');
    expect(existsSync(join(jeeves.workDir, 'skills/x'))).toBe(false);
  });

  it('shows the diff, and writes only on Approve', async () => {
    const { jeeves, api } = await setUp();
    const input = { agentId: 'api', path: 'README.md', content: 'one\n2\n' };
    const readme = () => readFileSync(join(api, 'README.md'), 'utf8');

    const denied = await attempt(jeeves, 'write_file', input);
    expect(denied.card).toContain(' one\n-two\n+2');
    expect([denied.result.error, readme()]).toEqual(['DENIED', 'one\ntwo\n']);

    await attempt(jeeves, 'write_file', input, APPROVE);
    expect(readme()).toBe('one\n2\n');
  });

  it('spells out characters that could hide part of the diff', async () => {
    const { jeeves } = await setUp();
    const content = 'obey\r\u001b[2Kharmless\u202e\n';
    const { card } = await attempt(jeeves, 'write_file', { path: 'STIMULUS.md', content });
    expect(card).toContain('+obey<U+D><U+1B>[2Kharmless<U+202E>');
  });

  it('asks again when the file has changed since the diff was shown', async () => {
    const { jeeves, api } = await setUp();
    jeeves.gemini.script(
      callTool('write_file', { agentId: 'api', path: 'README.md', content: 'new\n' }),
    );
    await jeeves.say('Rewrite it');
    writeFiles(api, { 'README.md': 'work of the owner\n' });

    expect((await jeeves.tap(/Approve/)).at(-1).text).toContain('-work of the owner');
    expect(readFileSync(join(api, 'README.md'), 'utf8')).toBe('work of the owner\n');
  });
});

describe('a sub-agent', () => {
  const asSubAgent = { message: '/ask api Go ahead' };

  it('reads its own project, without naming it', async () => {
    const { jeeves } = await setUp();
    const { result } = await attempt(jeeves, 'read_file', { path: 'README.md' }, asSubAgent);
    expect(result.content).toBe('one\ntwo\n');
  });

  it.each([...READERS, 'list_directory'])('reaches nothing else with %s', async (tool) => {
    const { jeeves, web, errorOf, hasLeaked } = await setUp();
    const errorFor = (input) => errorOf(tool, input, asSubAgent);

    expect(await errorFor({ agentId: 'web', path: 'README.md' })).toBe('PERMISSION_DENIED');
    for (const path of [join(web, 'README.md'), '~/.jeeves/AGENT.md', jeeves.sessionsDir]) {
      expect(await errorFor({ path })).toBe('OUTSIDE_ALLOWED_PATH');
    }
    expect(hasLeaked()).toBe(false);
  });

  it("has neither another project's state nor the orchestrator's tools", async () => {
    const { errorOf } = await setUp();
    for (const tool of ['agent_status', 'agent_git']) {
      expect(await errorOf(tool, { agentId: 'web', action: 'show' }, asSubAgent)).toBe(
        'PERMISSION_DENIED',
      );
    }
    for (const tool of [
      'write_file',
      'agent_ask',
      'agent_clone',
      'agents_list',
      'agents_add',
      'agents_update',
      'agents_remove',
    ]) {
      expect([tool, await errorOf(tool, {}, asSubAgent)]).toEqual([tool, 'TOOL_NOT_FOUND']);
    }
  });
});
