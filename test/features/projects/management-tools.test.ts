import { existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { HOUR } from '../../../habitat/core/base/clock.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { commitFiles, createRepository, git } from '../../support/git.ts';
import { createJeeves } from '../../support/habitat.ts';
import { attempt } from '../../support/model-calls.ts';
import { PICTURE, SAVED_FORMS } from '../../support/saved-forms.ts';

async function withProject(settings = {}) {
  const projectPath = createRepository({ 'README.md': 'Hello' });
  const jeeves = await createJeeves({
    config: { agents: [{ id: 'api', projectPath, ...settings }] },
  });
  const tool = (name, input = {}) => jeeves.tool(name, { agentId: 'api', ...input });
  return { jeeves, projectPath, tool };
}

describe('adding a project', () => {
  it("takes its remote from git without the credentials, and lists its secrets' names", async () => {
    const jeeves = await createJeeves();
    const projectPath = createRepository({ 'go.mod': '' });
    git(projectPath, 'remote', 'add', 'origin', 'https://me:token@git.invalid/app.git');

    const added = await jeeves.tool('agents_add', {
      id: 'app',
      name: 'App',
      projectPath,
      secrets: ['KEY'],
    });
    expect(added.detected).toEqual({ testCommand: 'go test ./...' });
    expect(await jeeves.tool('agents_list')).toEqual({
      count: 1,
      agents: [
        {
          id: 'app',
          name: 'App',
          projectPath,
          gitRemote: 'https://git.invalid/app.git',
          secretsRefs: ['KEY'],
        },
      ],
    });
  });

  it('says what is wrong, and adds nothing', async () => {
    const { jeeves, projectPath } = await withProject();
    const errorOf = async (input) =>
      (await jeeves.tool('agents_add', { id: 'new', name: 'New', projectPath, ...input })).error;

    expect(await errorOf({ id: 'API' })).toBe('AGENT_EXISTS');
    expect(await errorOf({ id: 'two words' })).toBe('INVALID_INPUT');
    expect(await errorOf({ projectPath: '' })).toBe('INVALID_INPUT');
    expect(await errorOf({ projectPath: join(projectPath, 'none') })).toBe('FILE_NOT_FOUND');
    expect(await errorOf({ projectPath: join(projectPath, 'README.md') })).toBe('NOT_A_DIRECTORY');
    expect(await errorOf({ secrets: ['KEY=value'] })).toBe('INVALID_INPUT');
    expect((await jeeves.tool('agents_list')).count).toBe(1);
  });

  it('offers what it found for one tap, which still works after a restart', async () => {
    const jeeves = await createJeeves({
      files: { 'app/logs/a.log': '', 'app/status.md': '', 'app/go.mod': '' },
    });
    await attempt(
      jeeves,
      'agents_add',
      { id: 'app', name: 'App', projectPath: 'app', commands: { run: 'x' } },
      { answer: 'Approve' },
    );
    expect(jeeves.services.projects.get('app').statusFile).toBeUndefined();

    await jeeves.restart();
    await jeeves.tap('Use these');
    expect(jeeves.services.projects.get('app')).toMatchObject({
      logPatterns: [{ pattern: 'logs/*.log', format: 'plain' }],
      statusFile: 'status.md',
      commands: { run: 'x', test: 'go test ./...' },
    });
  });
});

describe('updating a project', () => {
  it('sets values, removes empty ones and leaves the rest', async () => {
    const { tool } = await withProject({
      statusFile: 'a.md',
      secrets: ['A'],
      watch: true,
      model: 'm',
    });
    const { updated } = await tool('agents_update', {
      statusFile: '',
      secrets: [],
      watch: false,
      logMaxAge: '26h',
    });

    expect(updated).toEqual({
      id: 'api',
      name: 'api',
      projectPath: expect.any(String),
      watch: false,
      logMaxAge: '26h',
      model: 'm',
    });
  });

  it.each([
    [{}, /Name a setting/],
    [{ id: 'other' }, /An id cannot be changed/],
    [{ colour: 'red' }, /no setting "colour"/],
    [{ logMaxAge: 'soon' }, /logMaxAge: use an age/],
    [{ gitRemote: 'ext::x' }, /not a git URL/],
    [{ projectPath: 'none' }, /does not exist/],
    [{ logPatterns: [{ pattern: '../x.log' }] }, /leaves the project/],
  ])('refuses %j', async (changes, message) => {
    const { jeeves, tool } = await withProject();
    const saved = () => readFileSync(join(jeeves.workDir, 'config.json'), 'utf8');
    const before = saved();

    expect((await tool('agents_update', changes)).message).toMatch(message);
    expect(saved()).toBe(before);
  });
});

describe('cloning a project', () => {
  it('takes up the earlier clone of a removed project, and no other folder', async () => {
    const jeeves = await createJeeves();
    const gitUrl = createRepository({});
    const { agent } = await jeeves.tool('agent_clone', { gitUrl, name: 'App' });
    writeFiles(agent.projectPath, { 'work.txt': '' });
    await jeeves.tool('agents_remove', { agentId: 'app' });

    const other = await jeeves.tool('agent_clone', { gitUrl: createRepository({}), name: 'App' });
    expect(other).toMatchObject({
      error: 'CLONE_FAILED',
      message: expect.stringContaining('already holds'),
    });
    expect((await jeeves.tool('agent_clone', { gitUrl, name: 'App' })).cloned).toBe(true);
    expect(existsSync(join(agent.projectPath, 'work.txt'))).toBe(true);
  });

  it('lets one of two at once win', async () => {
    const jeeves = await createJeeves();
    const input = { gitUrl: createRepository({ a: '' }), name: 'App' };
    const results = await Promise.all(
      [input, input].map((both) => jeeves.tool('agent_clone', both)),
    );

    expect(results.map(({ error }) => error)).toEqual(
      expect.arrayContaining([undefined, 'AGENT_EXISTS']),
    );
    expect(readdirSync(join(jeeves.workDir, 'repos'))).toEqual(['app']);
  });

  it('leaves no folder when the config cannot be saved', async () => {
    const jeeves = await createJeeves();
    await jeeves.tool('agents_list');
    writeFiles(jeeves.workDir, { 'config.json': '{' });

    const { error } = await jeeves.tool('agent_clone', {
      gitUrl: createRepository({}),
      name: 'App',
    });
    expect([error, readdirSync(join(jeeves.workDir, 'repos'))]).toEqual(['CONFIG_INVALID', []]);
  });

  it('is done before the next call of the same step', async () => {
    const jeeves = await createJeeves();
    createRepository({}, join(jeeves.workDir, 'origin'));
    const calls = [
      { name: 'agent_clone', args: { gitUrl: 'origin', name: 'App' } },
      { name: 'agent_status', args: { agentId: 'app' } },
    ];
    jeeves.gemini.script({ calls }, ({ results }) => results[1].result.git.branch);
    expect(await jeeves.ask('Clone it')).toBe('main');
  });
});

describe('the status of a project', () => {
  it('reads a status file in every saved form, and gives its age', async () => {
    const { jeeves, projectPath, tool } = await withProject({ statusFile: 'status.md' });
    const written = new Date(jeeves.clock.now() - 3 * HOUR);

    for (const [name, save] of SAVED_FORMS) {
      writeFiles(projectPath, { 'status.md': save('# État\n\u001b[32mok\u001b[0m\n') });
      utimesSync(join(projectPath, 'status.md'), written, written);
      const { content, age } = (await tool('agent_status')).statusFile;
      expect([name, content.trimEnd(), age]).toEqual([name, '# État\nok', '3 h']);
    }
    writeFiles(projectPath, { 'status.md': PICTURE });
    expect((await tool('agent_status')).statusFile.error).toContain('binary');
    writeFiles(projectPath, { 'status.md': 'line\n'.repeat(1e5) });
    expect((await tool('agent_status')).statusFile.truncated).toBe(true);
  });

  it('says when its folder has gone', async () => {
    const { projectPath, tool } = await withProject();
    rmSync(projectPath, { recursive: true });
    expect((await tool('agent_status')).problem).toContain('is missing');
    expect((await tool('agent_git', { action: 'log' })).message).toContain('is missing');
  });

  it('says when there is no git history to read', async () => {
    const { tool } = await withProject({ projectPath: temporaryFolder() });
    expect((await tool('agent_git', { action: 'log' })).error).toBe('NOT_A_REPOSITORY');
  });
});

describe('asking a project', () => {
  it("passes a sub-agent's approval up to the owner, and goes on after it", async () => {
    const jeeves = await createJeeves();
    const origin = createRepository({});
    await jeeves.tool('agent_clone', { gitUrl: origin, name: 'App' });
    commitFiles(origin, {}, 'The newest');
    jeeves.gemini.script(
      callTool('agent_ask', { agentId: 'app', message: 'Update yourself' }),
      callTool('agent_git', { action: 'pull' }),
      ({ results }) => results[0].result.commits[0].subject,
      ({ results }) => `It says: ${results[0].result.response}`,
    );

    expect(await jeeves.ask('Update the app')).toContain('Pull into');
    expect((await jeeves.tap('Approve')).at(-1).text).toBe('It says: The newest');
  });
});

describe("a checkout's distance from its upstream", () => {
  it('is dated in the tool and on the card', async () => {
    const { jeeves, projectPath, tool } = await withProject();
    const copy = temporaryFolder();
    git(copy, 'clone', '--quiet', projectPath, '.');
    jeeves.services.projects.update('api', { projectPath: copy });

    expect((await tool('agent_status')).git).toMatchObject({
      behind: 0,
      asOf: expect.stringMatching(/^the last fetch, .+ ago$/),
    });
    expect(await jeeves.ask('/status api')).toMatch(
      /Level with origin\/main as of the last fetch, .+ ago/,
    );
    commitFiles(copy, {});
    expect(await jeeves.ask('/status api')).toMatch(/1 ahead as of the last fetch, .+ ago/);
  });
});

describe('changing a map', () => {
  const commands = { test: 'npm test', lint: 'npm run lint' };

  it.each([
    ['adds an entry', { build: 'make' }, { ...commands, build: 'make' }, ['+commands.build: make']],
    ['removes an entry', { lint: '' }, { test: 'npm test' }, ['-commands.lint: npm run lint']],
    [
      'changes an entry',
      { test: 'jest' },
      { ...commands, test: 'jest' },
      ['-commands.test: npm test', '+commands.test: jest'],
    ],
    ['removes all', {}, undefined, ['-commands.test: npm test', '-commands.lint: npm run lint']],
  ])('%s, and the card shows just that', async (_name, given, expected, lines) => {
    const { jeeves, tool } = await withProject({ commands });
    const { card } = await attempt(jeeves, 'agents_update', { agentId: 'api', commands: given });
    expect(card.match(/^[+-].*/gm)).toEqual(lines);

    await tool('agents_update', { commands: given });
    expect(jeeves.services.projects.get('api').commands).toEqual(expected);
  });

  it('merges a nested object, and refuses a key that it cannot have', async () => {
    const { jeeves, tool } = await withProject({ bridgeProvisioning: { setupCommands: ['make'] } });
    await tool('agents_update', { bridgeProvisioning: { aptPackages: ['jq'] } });

    expect(await tool('agents_update', { bridgeProvisioning: { apt: ['bc'] } })).toMatchObject({
      message: expect.stringContaining('no setting "bridgeProvisioning.apt"'),
    });
    expect(jeeves.services.projects.get('api').bridgeProvisioning).toEqual({
      setupCommands: ['make'],
      aptPackages: ['jq'],
    });
  });

  it("keeps the owner's spelling and the comments inside it", async () => {
    const { jeeves, projectPath, tool } = await withProject();
    const { path } = jeeves.services.workspace.config;
    const config = (more) =>
      `{"agents": [{"id": "api", "projectPath": "${projectPath}", "Commands": {/* slow */ "test": "t"${more}}}]}`;
    writeFileSync(path, config(''));

    await tool('agents_update', { commands: { lint: 'l' } });
    expect(readFileSync(path, 'utf8')).toBe(config(', "lint": "l"'));
  });

  it("shows a log command's new name on the card", async () => {
    const { jeeves } = await withProject({ logCommands: [{ command: 'dmesg' }] });
    const logCommands = [{ command: 'dmesg', name: 'kernel' }];

    const { card } = await attempt(jeeves, 'agents_update', { agentId: 'api', logCommands });
    expect(card.match(/^[+-].*/gm)).toEqual(['+logCommands.name: kernel']);
  });
});
