import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { writeFiles } from '../../support/folders.ts';
import { createRepository, git } from '../../support/git.ts';
import { createProgram, createRunnable } from '../../support/program.ts';

describe('flags and folders', () => {
  it('prints help and its version, and creates nothing', async () => {
    const { run, home } = await createProgram();

    expect((await run(['agent', 'add', '--help'])).stdout).toContain('--work-dir');
    expect((await run(['--version'])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
    expect(fs.readdirSync(home)).toEqual([]);
  });

  it.each([
    [['--modle', 'x'], 'Did you mean --model?'],
    [['telegram', '--port', '80x'], 'whole number'],
    [['agent', 'remove'], "missing required argument 'id'"],
  ])('refuses %j with exit code 2', async (args, advice) => {
    const { run } = await createProgram();

    expect(await run(args)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(advice) });
  });

  it('gives the habitat bin folders and variables of its own', async () => {
    const env = { JEEVES_WORK_DIR: '~/theirs', ACME_WORK_DIR: '~/acme' };
    const { run, home } = await createProgram({ bin: 'habitat', env });

    await run(['tools']);
    await run(['tools', '--env-prefix', 'ACME']);

    expect(fs.readdirSync(home)).toEqual([
      'acme',
      'acme-sessions',
      'habitats',
      'habitats-sessions',
    ]);
  });

  it('takes the work dir from a flag, then the environment, then the shared .env', async () => {
    const files = { 'shared.env': 'JEEVES_WORK_DIR=~/saved' };
    const { run, home } = await createProgram({ files, env: { JEEVES_ENV_FILE: '~/shared.env' } });
    const env = { JEEVES_WORK_DIR: '~/variable' };

    expect((await run(['onboard', '-w', 'flag'], { env })).stdout).toContain(
      `${home}/flag is ready`,
    );
    expect((await run(['onboard'], { env })).stdout).toContain(`${home}/variable is ready`);
    expect((await run(['--onboard'])).stdout).toContain(`${home}/saved is ready`);
  });

  it("takes the model from a flag, the environment, .env, config.json, and never the current folder's .env", async () => {
    const files = {
      '.jeeves/config.json': '{ "defaultModel": "gemini-3.5-flash" }',
      '.env': 'JEEVES_MODEL=gemini-4-argon',
    };
    const { run, gemini, workDir } = await createRunnable({ files });
    gemini.respond = ({ model }) => model;
    const modelWith = async (args, env) =>
      (await run([...args, 'ask', 'hi'], { env })).stdout.trim();
    const env = { JEEVES_MODEL: 'gemini-3.7-flash' };

    expect(await modelWith([])).toBe('gemini-3.5-flash');
    writeFiles(workDir, { '.env': 'JEEVES_MODEL=gemini-3.6-flash' });
    expect(await modelWith([])).toBe('gemini-3.6-flash');
    expect(await modelWith([], env)).toBe('gemini-3.7-flash');
    expect(await modelWith(['-p', 'google', '-m', 'gemini-3.8-flash'], env)).toBe(
      'gemini-3.8-flash',
    );
  });

  it('writes no starting files with --skip-onboard', async () => {
    const { run, workDir } = await createProgram();

    expect((await run(['ask', '/help', '--skip-onboard'])).stdout).toContain('/status');
    expect(fs.readdirSync(workDir)).toEqual(['state']);
  });
});

describe('ask', () => {
  const WRITE = callTool('write_file', { path: 'AGENT.md', content: 'Changed' });

  it.each([
    ['no key', ['hi'], /no Gemini key/],
    ['an unknown command', ['/stauts'], /Did you mean \/status/],
    ['an endless question', ['a'.repeat(100_000), 'b'.repeat(100_001)], /over 200,000/],
    ['an empty question', [' '], /nothing to ask/],
    ['a session name that is a path', ['hi', '--session', '../../x'], /Name a session/],
  ])('explains %s, and exits with 1', async (_name, args, explanation) => {
    const { run } = await createRunnable({ env: { GOOGLE_GENERATIVE_AI_API_KEY: undefined } });

    const { exitCode, stdout, stderr } = await run(['ask', ...args]);

    expect(stdout + stderr).toMatch(explanation);
    expect(exitCode).toBe(1);
  });

  it('does nothing that needs approval when nobody can give it, and leaves nothing waiting', async () => {
    const { run, gemini, workDir } = await createRunnable();
    gemini.script(WRITE);

    const asked = await run(['ask', 'Change your notes']);

    expect(asked).toMatchObject({ exitCode: 1, stdout: '' });
    expect(asked.stderr).toMatch(/\+Changed[^]*was not done/);
    expect(fs.readFileSync(join(workDir, 'AGENT.md'), 'utf8')).not.toBe('Changed');
    expect((await run(['doctor'])).stdout).toContain('0 messages in hand, 0 awaiting approval');
  });

  it('keeps the approval of a named session for a later call', async () => {
    const { run, gemini, workDir } = await createRunnable();
    gemini.script(WRITE, 'Done.');

    const { stderr } = await run(['ask', '--session', 'job', 'Change your notes']);
    const approved = await run(['ask', '--session', 'job', /"(\/approve \S+)"/.exec(stderr)[1]]);

    expect(approved).toMatchObject({ exitCode: 0, stdout: 'Done.\n' });
    expect(fs.readFileSync(join(workDir, 'AGENT.md'), 'utf8')).toBe('Changed');
  });

  it('stops its turn for good on Ctrl+C', async () => {
    const { run, start, gemini } = await createRunnable();
    gemini.script({ cut: 'stall' }, 'Only this.');
    const asking = start(['ask', '--session', 'job', 'hi']);
    await expect.poll(() => gemini.requests).toHaveLength(1);

    expect(await asking.stop('SIGINT')).toMatchObject({ exitCode: 130, stdout: '' });
    expect((await run(['ask', '--session', 'job', 'again'])).stdout).toBe('Only this.\n');
  });
});

describe('chat through a pipe', () => {
  it('answers line by line until /exit, when there is no token', async () => {
    const { run, gemini } = await createRunnable({ env: { TELEGRAM_BOT_TOKEN: undefined } });
    gemini.respond = ({ userText }) => `Heard ${userText}.`;

    const chatted = await run([], { input: '\ufeffone\r\n\r\ntwo\r\n/exit\r\nthree\r\n' });

    expect(chatted).toMatchObject({ exitCode: 0, stdout: 'Heard one.\nHeard two.\n' });
  });
});

describe('tools', () => {
  it('lists them as JSON', async () => {
    const { run } = await createProgram();

    expect(JSON.parse((await run(['tools', '--json'])).stdout)).toContainEqual({
      name: 'agent_status',
      description: expect.stringContaining('status'),
      inputSchema: expect.objectContaining({ required: ['agentId'] }),
    });
  });

  it.each([
    [['agent_status', '{agentId: none}'], 1, { error: 'INVALID_INPUT' }],
    [['agent_staus'], 1, { error: 'TOOL_NOT_FOUND' }],
  ])('runs %j, and prints JSON', async (args, exitCode, result) => {
    const { run } = await createProgram();

    const ran = await run(['tool', ...args]);

    expect(ran.exitCode).toBe(exitCode);
    expect(JSON.parse(ran.stdout)).toMatchObject(result);
  });
});

describe('agent', () => {
  it('adds, clones, lists and removes projects, with paths from where one stands', async () => {
    const { run, home, workDir } = await createProgram();
    const cwd = createRepository({ 'README.md': 'Hello' }, join(home, 'My API'));
    const listed = async () => JSON.parse((await run(['agent', 'list', '--json'])).stdout);

    await run(['agent', 'add', '.'], { cwd });
    await run(['agent', 'clone', 'My API', 'The Copy', '--id', 'copy']);
    await run(['agent', 'add', '/srv/shop', '--remote', 'https://shop.invalid/mcp']);

    expect(await listed()).toMatchObject([
      { id: 'my-api', name: 'My API', projectPath: cwd },
      { id: 'copy', name: 'The Copy', projectPath: join(workDir, 'repos/copy') },
      { id: 'shop', projectPath: '/srv/shop', remote: { url: 'https://shop.invalid/mcp' } },
    ]);
    expect((await run(['agent', 'add', cwd])).stderr).toContain('already a project');
    expect((await run(['agent', 'add', 'nowhere'])).stderr).toContain('does not exist');

    await run(['agent', 'remove', 'copy']);
    expect((await listed()).map(({ id }) => id)).toEqual(['my-api', 'shop']);
    expect(fs.existsSync(join(workDir, 'repos/copy/README.md'))).toBe(true);
  });

  it('reports readiness, with exit code 1 while CI blocks the commit and 3 with no verdict', async () => {
    const { run, home } = await createProgram();
    const folder = createRepository({}, join(home, 'api'));
    await run(['agent', 'add', folder]);
    const unreported = await run(['readiness', 'api']);
    const commit = git(folder, 'rev-parse', 'HEAD');
    const record = { branch: 'main', commit, check_name: 'unit', status: 'failure' };
    writeFiles(folder, { '.jeeves/verification.jsonl': JSON.stringify(record) });

    const blocked = await run(['readiness', 'api', '--json']);

    expect([unreported.exitCode, blocked.exitCode]).toEqual([3, 1]);
    expect(JSON.parse(blocked.stdout)).toMatchObject({ blocked: true });
  });
});

describe('secrets', () => {
  it('saves them privately, lists their names, and never prints a value', async () => {
    const { run, workDir } = await createProgram({ env: { SHADOWED: 'from the shell' } });
    const file = join(workDir, 'secrets.json');

    const piped = await run(['secrets', 'set', 'PIPED'], { input: 'line one\nline two\r\n' });
    const shadowed = await run(['secrets', 'set', 'SHADOWED', 'from the flag']);

    expect(piped).toMatchObject({ stdout: 'Saved PIPED.\n', stderr: '' });
    expect(shadowed.stderr).toContain('that value wins');
    expect(fs.statSync(file).mode & 0o777).toBe(0o600);
    expect(JSON.parse(fs.readFileSync(file, 'utf8')).PIPED).toBe('line one\nline two');

    expect((await run(['secrets', 'remove', 'PIPED'])).exitCode).toBe(0);
    expect((await run(['secrets', 'remove', 'PIPED'])).exitCode).toBe(1);
    expect((await run(['secrets', 'list'])).stdout).toBe('SHADOWED\n');
  });
});
