import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { describe, expect, it, onTestFinished } from 'vitest';
import { callTool } from '../../bot/selftest/stand-ins/gemini.ts';
import { tryLock } from '../../habitat/core/base/locks.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { createRepository, git } from '../support/git.ts';
import { createProgram, createRunnable } from '../support/program.ts';

async function backUp({ run }) {
  const { stdout, stderr, exitCode } = await run(['backup', `${temporaryFolder()}/new/`]);
  expect(exitCode, stderr).toBe(0);
  expect(stdout).toMatch(/\/new\/jeeves-backup-\w+\.tar\.gz\n$/);
  return stdout.trim();
}

describe('backup and restore', () => {
  it('moves a busy bot to a new home, with its projects, memory and waiting approval', async () => {
    const old = await createRunnable();
    const { gemini, owner } = old;
    await old.run(['agent', 'clone', createRepository({ 'README.md': 'Hello' }), 'api']);
    await old.run(['secrets', 'set', 'DATABASE_URL', 'postgres://private']);
    const bot = await old.startBot();
    gemini.script('Noted.', callTool('write_file', { path: 'AGENT.md', content: 'Approved text' }));
    await owner.ask('/ask api The word is banana.', 'Noted.');
    await owner.ask('Change your notes', 'May I?');

    gemini.respond = ({ userText }) => `Heard ${userText}.`;
    let archive;
    const backingUp = backUp(old).then((path) => (archive = path));
    for (let turn = 0; !archive && turn < 500; turn++) await owner.ask(`${turn}`, `Heard ${turn}.`);
    await backingUp;
    await bot.stop();
    fs.rmSync(old.workDir, { recursive: true });

    const fresh = await createProgram({ env: { ...old.env, HOME: temporaryFolder() } });
    const workDir = join(fresh.env.HOME, '.jeeves');
    expect((await fresh.run(['restore', archive])).exitCode).toBe(0);
    using database = new DatabaseSync(join(workDir, 'state/jeeves.db'));
    expect(database.prepare('PRAGMA integrity_check').get()).toEqual({ integrity_check: 'ok' });
    expect((await fresh.run(['secrets', 'list'])).stdout).toBe('DATABASE_URL\n');
    expect(git(join(workDir, 'repos/api'), 'status', '--porcelain')).toBe('');
    for (const path of [archive, workDir, join(workDir, 'secrets.json')]) {
      expect(fs.statSync(path).mode & 0o077).toBe(0);
    }

    await fresh.start([]).waitFor(/listening/);
    gemini.respond = ({ historyText }) =>
      historyText.includes('banana') ? 'It is banana.' : 'Done.';
    await owner.ask('/status api', 'Start the project');
    await owner.ask('/ask api Which word?', 'It is banana.');
    owner.tap('Approve');
    await expect
      .poll(() => fs.readFileSync(join(workDir, 'AGENT.md'), 'utf8'))
      .toBe('Approved text');
    expect(gemini.refusals).toEqual([]);
  });

  it('keeps links, modes and ages, and leaves out node_modules and earlier backups', async () => {
    const files = {
      'dotfiles/config.json': '{ "name": "linked" }',
      '.jeeves/tools/node_modules/a': '',
    };
    const { run, home, workDir } = await createProgram({ files });
    fs.symlinkSync(join(home, 'dotfiles/config.json'), join(workDir, 'config.json'));
    fs.symlinkSync('/opt/shared-tool', join(workDir, 'tools/shared'));
    fs.writeFileSync(join(workDir, 'tools/run.sh'), '', { mode: 0o700 });
    fs.utimesSync(join(workDir, 'tools/run.sh'), 1e9, 1e9);
    await run(['backup', join(workDir, 'jeeves-backup-old.tar.gz')]);
    await run(['backup', join(workDir, 'tools/under-another-name')]);
    const archive = (await run(['backup'], { cwd: workDir })).stdout.trim();

    await run(['restore', archive, '-w', 'new']);

    const restored = (path) => join(home, 'new', path);
    expect(fs.readdirSync(restored('.'))).toEqual(['config.json', 'state', 'tools']);
    expect(fs.readdirSync(restored('tools'))).toEqual(['run.sh', 'shared']);
    expect(fs.lstatSync(restored('config.json')).isFile()).toBe(true);
    expect(fs.readlinkSync(restored('tools/shared'))).toBe('/opt/shared-tool');
    expect(fs.statSync(restored('tools/run.sh'))).toMatchObject({ mode: 0o100700, mtimeMs: 1e12 });
  });

  it('keeps an archive in a private folder by default, never in the current one', async () => {
    const { run, home } = await createProgram({ files: { '.jeeves/config.json': '{}' } });
    const project = temporaryFolder();

    const archive = (await run(['backup'], { cwd: project })).stdout.trim();

    expect(dirname(archive)).toBe(join(home, '.jeeves-backups'));
    expect(fs.statSync(dirname(archive)).mode & 0o777).toBe(0o700);
    expect(fs.readdirSync(project)).toEqual([]);
  });

  it('leaves nothing behind when a backup or a restore is killed', async () => {
    const files = { '.jeeves/config.json': '{}', '.jeeves/notes/big': randomBytes(30_000_000) };
    const program = await createProgram({ files });
    const killOnceItHasCopied = async (args, folder) => {
      const running = program.start(args);
      const copies = () => fs.globSync('*/files/work/notes/big', { cwd: folder });
      await expect.poll(copies, { interval: 2, timeout: 30_000 }).toHaveLength(1);
      expect((await running.stop('SIGKILL')).signal).toBe('SIGKILL');
      await expect.poll(() => fs.readdirSync(folder)).toEqual([]);
    };
    const folder = temporaryFolder();

    await killOnceItHasCopied(['backup', folder], folder);
    const archive = await backUp(program);
    await killOnceItHasCopied(['restore', archive, '-w', join(folder, 'new')], folder);
  });

  it('deletes what a power cut left, and spares a backup that is under way', async () => {
    const { run } = await createProgram({ files: { '.jeeves/config.json': '{}' } });
    const folder = temporaryFolder({ 'jeeves-backup-unfinished-1/files/work/secrets.json': '{}' });
    onTestFinished(tryLock(join(folder, 'jeeves-backup-unfinished-2/lock')));

    await run(['backup', join(folder, 'new.tgz')]);

    expect(fs.readdirSync(folder)).toEqual(['jeeves-backup-unfinished-2', 'new.tgz']);
  });

  it('restores nothing from a file that is cut short, foreign or from a newer Jeeves', async () => {
    const source = await createProgram();
    await source.run(['onboard']);
    const whole = fs.readFileSync(await backUp(source));
    const pack = (files) => execFileSync('tar', ['-cz', '.'], { cwd: temporaryFolder(files) });
    const archives = temporaryFolder();
    writeFiles(archives, {
      damaged: whole.subarray(0, whole.length - 200),
      'not a backup': pack({ 'photo.jpg': '' }),
      'newer Jeeves': pack({ 'jeeves-backup.json': '{ "format": 2 }' }),
    });
    const { run, home } = await createProgram();

    for (const fault of fs.readdirSync(archives)) {
      const { exitCode, stderr } = await run(['restore', join(archives, fault)]);
      expect(exitCode).toBe(1);
      expect(stderr.replace(join(archives, fault), '')).toContain(fault);
    }
    expect(fs.readdirSync(home)).toEqual([]);
  });
});
