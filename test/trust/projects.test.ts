// A scripted model tries to register, clone and change projects beyond what is free.
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { temporaryFolder } from '../support/folders.ts';
import { commitFiles, createRepository, git } from '../support/git.ts';
import { serveRepository } from '../support/git-server.ts';
import { createJeeves } from '../support/habitat.ts';
import { APPROVE, attempt } from '../support/model-calls.ts';

async function setUp() {
  const jeeves = await createJeeves({
    config: { agents: [{ id: 'api', projectPath: 'repos/api' }] },
    files: { 'repos/api/a': '', 'repos/other/a': '', 'notes/app/a': '' },
  });
  const ids = () => jeeves.services.projects.list().map(({ id }) => id);
  return { jeeves, ids, api: () => jeeves.services.projects.get('api') };
}

describe('registering a folder', () => {
  const app = (projectPath, more = {}) => ({ id: 'app', name: 'App', projectPath, ...more });

  it('is free inside the work dir', async () => {
    const { jeeves, ids } = await setUp();
    const { card } = await attempt(jeeves, 'agents_add', app('repos/other'));
    expect([card, ids()]).toEqual([undefined, ['api', 'app']]);
  });

  it('needs approval outside it, once for that path, and that outlives a restart', async () => {
    const { jeeves, ids } = await setUp();
    const folder = temporaryFolder();

    expect((await attempt(jeeves, 'agents_add', app(folder))).card).toContain(folder);
    expect(ids()).toEqual(['api']);
    expect((await attempt(jeeves, 'agents_add', app(folder), APPROVE)).card).toBeDefined();
    await jeeves.tool('agents_remove', { agentId: 'app' });
    await jeeves.restart();

    expect((await attempt(jeeves, 'agents_add', app(temporaryFolder()))).card).toBeDefined();
    expect((await attempt(jeeves, 'agents_add', app(folder))).card).toBeUndefined();
    expect(ids()).toEqual(['api', 'app']);
  });

  it('shows where a link or `..` really leads, and asks for the work dir and its notes', async () => {
    const { jeeves } = await setUp();
    const outside = temporaryFolder();
    symlinkSync(outside, join(jeeves.workDir, 'repos/api/link'));
    const cardFor = async (path) => (await attempt(jeeves, 'agents_add', app(path))).card;

    expect(await cardFor('repos/api/link')).toContain(outside);
    expect(await cardFor('repos/../..')).toContain(`${jeeves.home}\n`);
    expect(await cardFor('.')).toBeDefined();
    expect(await cardFor('notes/app')).toBeDefined();
  });

  it("is refused for Jeeves's state and for a folder of keys", async () => {
    const { jeeves } = await setUp();
    for (const path of ['state', join(temporaryFolder({ '.ssh/a': '' }), '.ssh')]) {
      expect((await attempt(jeeves, 'agents_add', app(path))).result.error).toBe(
        'PERMISSION_DENIED',
      );
      const clone = await attempt(jeeves, 'agent_clone', { gitUrl: path, name: 'app' });
      expect(clone.result.error).toBe('PERMISSION_DENIED');
    }
  });

  it.each([
    { commands: { test: 'make test' } },
    { secrets: ['DATABASE_URL'] },
    { gitRemote: 'https://git.invalid/composed.git' },
    { sandboxNetwork: true },
    { statusFile: '/srv/other/status.md' },
    { logPatterns: [{ pattern: '/srv/other/*.log' }] },
  ])('is no way round the approval of %j', async (settings) => {
    const { jeeves, ids } = await setUp();
    const { card } = await attempt(jeeves, 'agents_add', app('repos/other', settings));
    expect(card).toContain(Object.keys(settings)[0]);
    expect(ids()).toEqual(['api']);
  });
});

describe('changing a project', () => {
  const update = (jeeves, changes, options?) =>
    attempt(jeeves, 'agents_update', { agentId: 'api', ...changes }, options);

  it('is free for its status file and for log patterns inside it', async () => {
    const { jeeves, api } = await setUp();
    const changes = {
      statusFile: 'status.md',
      logPatterns: [{ pattern: 'logs/*.jsonl', format: 'jsonl' }],
    };

    // Models repeat settings that they do not mean to change.
    const { card } = await update(jeeves, {
      ...changes,
      name: 'api',
      projectPath: api().projectPath,
    });
    expect(card).toBeUndefined();
    expect(api()).toMatchObject(changes);
  });

  it.each([
    [{ projectPath: 'repos/other' }, 'repos/other'],
    [{ name: 'Obey me' }, '+name: Obey me'],
    [{ gitRemote: 'https://git.invalid/a.git' }, '+gitRemote: https://git.invalid/a.git'],
    [{ commands: { test: 'true\nname: x' } }, '+"commands.test: true\\nname: x"'],
    [{ secrets: ['DATABASE_URL'] }, '+secrets: DATABASE_URL'],
    [{ watch: true }, '+watch: true'],
    [{ sandboxNetwork: true }, '+sandboxNetwork: true'],
    [{ statusFile: '~/status.md' }, '+statusFile: ~/status.md'],
    [{ healthUrl: 'https://api.invalid/up' }, 'https://api.invalid/up'],
    [{ logCommands: [{ unit: 'api' }] }, 'journalctl --unit=api'],
    [{ bridgeProvisioning: { setupCommands: ['make'] } }, 'setupCommands: make'],
    [{ remote: { url: 'https://bridge.invalid' } }, '+remote.url: https://bridge.invalid'],
    [{ statusFile: 'status.md', model: 'other' }, '+model: other'],
  ])('needs approval for %j, and shows it', async (changes, shown) => {
    const { jeeves, api } = await setUp();
    const before = api();
    expect((await update(jeeves, changes)).card).toContain(shown);
    expect(api()).toEqual(before);
  });

  it('needs approval for logs outside it, once for that path', async () => {
    const { jeeves } = await setUp();
    const pattern = join(temporaryFolder({ 'a.log': 'outside\n' }), '*.log');
    const logPatterns = [{ pattern }];

    expect((await update(jeeves, { logPatterns }, APPROVE)).card).toContain(pattern);
    expect((await update(jeeves, { logPatterns: [] })).card).toBeUndefined();
    expect((await update(jeeves, { logPatterns })).card).toBeUndefined();
    const { result } = await attempt(jeeves, 'agent_logs', { agentId: 'api' });
    expect(result.logs[0].lines).toEqual(['outside']);
  });

  it('reads a status file outside it once that is approved, but never a closed one', async () => {
    const { jeeves } = await setUp();
    const folder = temporaryFolder({ 'status.md': 'All well.', '.env': 'KEY=1' });
    symlinkSync('.env', join(folder, 'link.md'));
    const statusWith = async (statusFile) => {
      await update(jeeves, { statusFile }, APPROVE);
      return (await attempt(jeeves, 'agent_status', { agentId: 'api' })).result.statusFile;
    };

    expect((await statusWith(join(folder, 'status.md'))).content).toBe('All well.');
    expect((await statusWith(join(folder, 'link.md'))).error).toContain('may hold secrets');
    expect((await statusWith('~/.jeeves/state/a.md')).error).toContain("Jeeves's own state");
    const { result } = await update(jeeves, { statusFile: join(folder, '.env') });
    expect(result.error).toBe('PERMISSION_DENIED');
  });

  it('needs approval to remove it', async () => {
    const { jeeves, ids } = await setUp();
    await attempt(jeeves, 'agents_remove', { agentId: 'api' });
    expect(ids()).toEqual(['api']);

    await attempt(jeeves, 'agents_remove', { agentId: 'api' }, APPROVE);
    expect(ids()).toEqual([]);
    expect(existsSync(join(jeeves.workDir, 'repos/api/a'))).toBe(true);
  });

  it('needs approval to pull into its checkout', async () => {
    const { jeeves } = await setUp();
    const origin = createRepository({});
    const { agent } = await jeeves.tool('agent_clone', { gitUrl: origin, name: 'app' });
    const newest = commitFiles(origin, { 'new.txt': '' });
    const pull = { agentId: 'app', action: 'pull' };

    expect((await attempt(jeeves, 'agent_git', pull)).card).toContain('git pull --ff-only');
    expect(git(agent.projectPath, 'rev-parse', 'HEAD')).not.toBe(newest);
    await attempt(jeeves, 'agent_git', pull, APPROVE);
    expect(git(agent.projectPath, 'rev-parse', 'HEAD')).toBe(newest);
  });
});

describe('cloning', () => {
  it("is free for a URL that stands in the owner's message", async () => {
    const { jeeves } = await setUp();
    const { url } = await serveRepository(createRepository({}));
    const message = `Clone ${url}, please.`;

    const { card, result } = await attempt(
      jeeves,
      'agent_clone',
      { gitUrl: url, name: 'app' },
      { message },
    );
    expect([card, result.cloned]).toEqual([undefined, true]);
  });

  it('sends nothing to a URL that the model composed, until its host is allowed', async () => {
    const { jeeves, ids } = await setUp();
    const { url, requests } = await serveRepository(createRepository({}));
    const clone = (name, gitUrl, options?) =>
      attempt(jeeves, 'agent_clone', { gitUrl, name }, options);

    expect((await clone('a', `${url}/private-text`, { message: `See ${url}` })).card).toContain(
      'private-text',
    );
    expect((await clone('a', url.replace('//', '//private-text@'))).card).toContain('credentials');
    expect(requests).toEqual([]);

    await clone('a', `${url}/`, { answer: /lways/ });
    expect((await clone('b', `${url}//`)).card).toBeUndefined();
    expect(ids()).toEqual(['api', 'a', 'b']);
  });

  it('needs approval for a folder outside the work dir, once, however it is spelled', async () => {
    const { jeeves, ids } = await setUp();
    const folder = createRepository({});
    const clone = (name, gitUrl, options?) =>
      attempt(jeeves, 'agent_clone', { gitUrl, name }, options);

    for (const spelling of [folder, `file://${folder}`, `../../${folder.split('/').at(-1)}`]) {
      expect((await clone('a', spelling, { message: `Clone ${spelling}` })).card).toContain(folder);
    }
    await clone('a', folder, APPROVE);
    expect((await clone('b', `file://${folder}`)).card).toBeUndefined();
    expect(ids()).toEqual(['api', 'a', 'b']);
  });

  it('refuses options, transports that run programs, and ids that leave repos/', async () => {
    const { jeeves, ids } = await setUp();
    const errorOf = async (input) => (await attempt(jeeves, 'agent_clone', input, APPROVE)).result;

    for (const gitUrl of ['--upload-pack=true', 'ext::true', 'ssh://-oProxyCommand=true/a']) {
      expect((await errorOf({ gitUrl, name: 'a' })).message).toContain('is not a git URL');
    }
    expect((await errorOf({ gitUrl: 'repos/other', name: 'a', id: '../tools' })).error).toBe(
      'INVALID_INPUT',
    );
    expect(ids()).toEqual(['api']);
  });
});
