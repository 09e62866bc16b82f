import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { architectureOf, binaryPath } from '../../habitat/machines/binary.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { commitFiles, git } from '../support/git.ts';
import { createOnSsh, processesIn } from './ssh-support.ts';

describe('a machine over SSH', () => {
  it('serves the status, logs and history of all its projects over one connection', async () => {
    const more = [
      { id: 'twin', machine: 'vps', projectPath: '~/app', logPatterns: ['~/app/logs/*'] },
    ];
    const { jeeves, sshd, app } = await createOnSsh({ more });
    const origin = temporaryFolder();
    git(app, 'clone', '--quiet', '--bare', '.', origin);
    git(app, 'remote', 'add', 'origin', origin);
    git(app, 'fetch', '--quiet');
    git(app, 'branch', '--set-upstream-to', 'origin/main');
    commitFiles(app, { 'a.js': 'one\n' }, 'Add a');
    writeFiles(app, { 'a.js': 'two\n' });

    const ask = (name, input) => jeeves.tool(name, { agentId: 'app', ...input });
    const [status, logs, twin, diff, show, since] = await Promise.all([
      ask('agent_status', {}),
      ask('agent_logs', {}),
      ask('agent_logs', { agentId: 'twin' }),
      ask('agent_git', { action: 'diff' }),
      ask('agent_git', { action: 'show', ref: 'HEAD' }),
      ask('agent_git', { action: 'diff', since: '3 days ago' }),
    ]);

    expect(status.git).toMatchObject({ branch: 'main', uncommitted: 1, ahead: 1 });
    expect(status.git.asOf).toMatch(/ago$/);
    for (const result of [logs, twin]) expect(result.logs[0].lines[0]).toBe('first');
    expect(JSON.stringify([logs, twin])).not.toContain('sk-live-value');
    expect(diff.diff).toContain('+two');
    expect(show.diff).toContain('+one');
    expect(since.diff).toContain('+All well.');
    expect(sshd.counts.connections).toBe(1);
  });

  it("runs a named command with the owner's PATH, whatever their profile prints", async () => {
    const noise = 'echo Welcome; printf "no line end"; echo oops >&2\n';
    const files = {
      '.bashrc': `${noise}case $- in *i*) PATH="$HOME/.nvm/bin:$PATH" ;; esac\n`,
      '.nvm/bin/pm2': '#!/bin/sh\necho "pm2 did $1"\n',
    };
    const entry = { commands: { restart: 'pm2 restart' } };
    const { jeeves, sshd } = await createOnSsh({ files, entry });
    chmodSync(join(sshd.home, '.nvm/bin/pm2'), 0o755);

    expect(await jeeves.ask('/run app restart')).toMatch(/^✅.*\n```log\npm2 did restart\n```$/);
  });

  it('has its bridge refuse all but reads and the named commands, until the mode changes', async () => {
    const { jeeves, files, app, sshd } = await createOnSsh();
    const source = await files();
    const restart = 'touch restarted; echo done';
    const elsewhere = await jeeves.services.machines.find('vps').open(sshd.home);
    const refused = { code: 'BRIDGE_LIMITED' };

    await expect(source.run(`${restart}; touch more`)).rejects.toMatchObject(refused);
    await expect(source.run('x', { reads: ['touch', 'more'] })).rejects.toMatchObject(refused);
    await expect(source.write('more', '')).rejects.toMatchObject(refused);
    await expect(elsewhere.run(restart)).rejects.toMatchObject(refused);
    expect(git(app, 'status', '--porcelain')).toBe('');

    jeeves.services.projects.update('app', { commands: { more: 'touch more' } });
    expect((await source.run('touch more')).exitCode).toBe(0);
    await expect(source.run(restart)).rejects.toMatchObject(refused);

    const setMode = (value) =>
      jeeves.services.workspace.config.update(() => [{ path: ['machines', 'vps', 'mode'], value }]);
    setMode('full');
    expect((await source.run('echo any')).stdout).toBe('any\n');
    setMode('read-only');
    await expect(source.run('touch more')).rejects.toMatchObject({ code: 'BRIDGE_READ_ONLY' });
    expect(sshd.counts.connections).toBe(1);
  });

  it('ends a command with its request, and leaves nothing running when the link ends', async () => {
    const { jeeves, files, app, sshd, machine } = await createOnSsh({ mode: 'full' });
    const source = await files();
    const stopping = new AbortController();
    const stopped = source.run('sleep 600', { signal: stopping.signal }).catch(() => {});
    await expect.poll(() => processesIn(app)).not.toEqual([]);
    stopping.abort();
    await stopped;
    await expect.poll(() => processesIn(app)).toEqual([]);
    expect(await machine.probe()).toBeUndefined();
    expect(sshd.counts.connections).toBe(1);

    const cutOff = source.run('echo >>runs; sleep 600 & sleep 600').catch((error) => error);
    await expect.poll(() => existsSync(join(app, 'runs'))).toBe(true);
    await sshd.cut();
    expect(await cutOff).toMatchObject({ code: 'BRIDGE_UNREACHABLE' });
    await expect.poll(() => processesIn(sshd.home)).toEqual([]);
    expect(await machine.probe()).toMatch(/^vps cannot be reached/);
    expect(await jeeves.ask('/run app restart')).not.toContain('may have run');
    expect(await jeeves.ask('/timeline')).not.toContain('Ran');

    sshd.restore();
    await expect.poll(() => machine.probe()).toBeUndefined();
    expect(readFileSync(join(app, 'runs'), 'utf8')).toBe('\n');
    await jeeves.services.close();
    await expect.poll(() => processesIn(sshd.home)).toEqual([]);
  });

  it('connects again after a link that goes silent without closing', async () => {
    const { sshd, machine } = await createOnSsh();
    expect(await machine.probe()).toBeUndefined();

    sshd.goSilent();
    expect(await machine.probe()).toContain('no answer');
    await expect.poll(() => machine.probe(), { timeout: 90_000 }).toBeUndefined();
    expect(sshd.counts.connections).toBe(2);
  });

  it('does not log in again and again to a machine that keeps dropping the link', async () => {
    const { sshd, machine } = await createOnSsh();
    const problemAfterDrop = async () => {
      await sshd.cut();
      sshd.restore();
      return machine.probe();
    };

    await expect.poll(problemAfterDrop, { timeout: 90_000 }).toContain('keeps breaking');
  });

  it('follows no link out of a project, though its bridge can read the whole machine', async () => {
    const { jeeves, sshd, app } = await createOnSsh({
      files: { 'diary.txt': 'ERROR dear diary\n' },
    });
    symlinkSync(join(sshd.home, 'diary.txt'), join(app, 'logs/linked.log'));
    symlinkSync(sshd.home, join(app, 'home'));

    const answers = await Promise.all([
      jeeves.tool('read_file', { agentId: 'app', path: 'home/diary.txt' }),
      jeeves.tool('bridge_read', { agentId: 'app', path: '../diary.txt' }),
      jeeves.tool('ripgrep', { agentId: 'app', pattern: 'dear', path: 'home' }),
      jeeves.tool('agent_logs', { agentId: 'app' }),
      jeeves.tool('agent_digest', { agentId: 'app' }),
    ]);
    expect(JSON.stringify(answers)).toContain('first');
    expect(JSON.stringify(answers)).not.toContain('dear diary');
  });

  it('gets the binary once, and again when it is old or damaged', async () => {
    const files = { '.cache/jeeves/bridge-0123456789abcdef': 'of the last release' };
    const { jeeves, sshd } = await createOnSsh({ files });
    const folder = join(sshd.home, '.cache/jeeves');
    const connect = async () => {
      await jeeves.restart();
      expect(await jeeves.services.machines.find('vps').probe()).toBeUndefined();
      expect(readdirSync(folder)).toHaveLength(1);
      return join(folder, readdirSync(folder)[0]);
    };
    const ours = readFileSync(binaryPath(architectureOf(process.arch)));

    const path = await connect();
    const copiedAt = statSync(path).mtimeMs;
    expect(statSync(await connect()).mtimeMs).toBe(copiedAt);

    await jeeves.restart();
    await expect.poll(() => processesIn(sshd.home)).toEqual([]);
    writeFileSync(path, '#!/bin/sh\ntouch ~/ran\n');
    expect(readFileSync(await connect()).equals(ours)).toBe(true);
    expect(existsSync(join(sshd.home, 'ran'))).toBe(false);
  });

  it('never takes a project whose machine is not in the config for a local one', async () => {
    const { jeeves, app } = await createOnSsh({ entry: { machine: 'constructor' } });

    expect(await jeeves.ask('/run app restart')).toContain('There is no machine "constructor"');
    expect(existsSync(join(app, 'restarted'))).toBe(false);
  });
});
