// `agent start`, `stop` and `status`, through the built program.
import { execFileSync } from 'node:child_process';
import { existsSync, globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { temporaryFolder } from '../support/folders.ts';
import { createRepository } from '../support/git.ts';
import { createProgram } from '../support/program.ts';
import { createProject, processesWith } from './support.ts';

async function createCli(entry = {}) {
  const projectPath = createRepository({ 'README.md': '# App\n', 'bin/run': '' });
  const config = JSON.stringify({ agents: [{ id: 'app', projectPath, ...entry }] });
  const program = await createProgram({
    bin: 'habitat',
    files: { 'habitats/config.json': config },
    env: { TMPDIR: temporaryFolder() },
  });
  const agent = (...args) => program.run(['agent', ...args]);
  const recordPath = join(program.workDir, 'state/bridges/app.json');
  onTestFinished(async () => {
    if (existsSync(recordPath)) await agent('stop', 'app');
  });

  const record = () => JSON.parse(readFileSync(recordPath, 'utf8'));
  const socketFolders = () => globSync('jeeves-bridge-*', { cwd: program.env.TMPDIR });
  return { ...program, agent, record, socketFolders };
}

function curl(url, method, params, ...flags) {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
  const args = ['-s', '-X', 'POST', url, '-H', 'Content-Type: application/json', '-d', body];
  return execFileSync('curl', [...args, ...flags], {
    encoding: 'utf8',
    env: { PATH: process.env.PATH },
  });
}

/** A process that has ended has no command line, even before it is reaped. */
const isAlive = (pid) => processesWith('supervisor').includes(pid);

describe('agent start', () => {
  it('with --no-auth serves plain curl calls, and stop leaves nothing behind', async () => {
    const cli = await createCli();
    const { stdout, stderr } = await cli.agent('start', 'app', '--no-auth');
    const [url] = /http:\/\/localhost:1\d{4}\/mcp/.exec(stdout);
    expect(stderr).toContain('Cloning the repository');

    const call = (name, args) =>
      JSON.parse(curl(url, 'tools/call', { name, arguments: args })).result.content[0].text;
    expect(call('bridge_health', {})).toBe('Bridge is healthy');
    expect(call('fs_list', { path: '/workspace' })).toBe('[D] .git\n[F] README.md\n[D] bin');
    expect(call('fs_read', { path: '/workspace/README.md' })).toBe('# App\n');
    expect(call('exec_run', { command: 'ls -la /workspace/bin/' })).toContain(' run');
    const hello = {
      protocolVersion: '2024-11-05',
      capabilities: {},
      clientInfo: { name: 'test', version: '1.0' },
    };
    expect(JSON.parse(curl(url, 'initialize', hello)).result.serverInfo.name).toBe(
      'habitat-bridge',
    );

    expect(curl(url, 'ping', {}, '-H', 'Origin: https://page.example')).toContain('browsers');
    expect(curl(url, 'ping', {}, '-H', 'Host: page.example')).toContain('browsers');
    const [log] = globSync(join(cli.sessionsDir, 'logs/bridge-app-*.log'));
    expect(readFileSync(log, 'utf8')).toContain('exec_run: exit code 0');

    const { supervisorPid } = cli.record();
    expect(isAlive(supervisorPid)).toBe(true);
    expect((await cli.agent('stop', 'app')).stdout).toBe('Stopped the bridge of app.\n');
    await expect
      .poll(() => [isAlive(supervisorPid), processesWith(cli.workDir)])
      .toEqual([false, []]);
    expect((await cli.agent('status')).stdout).toBe('app: stopped\n');
  });

  it('asks for a token, prints a curl line that works, and starts one bridge for two callers', async () => {
    const cli = await createCli();
    const [first, second] = await Promise.all([
      cli.agent('start', 'app'),
      cli.agent('start', 'app'),
    ]);
    const line = first.stdout.split('\n')[1];

    expect(second.stdout.split('\n')[1]).toBe(line);
    expect(execFileSync('sh', ['-c', line], { encoding: 'utf8', env: cli.env })).toContain(
      'Bridge is healthy',
    );
    expect(curl(cli.record().mcpUrl, 'ping', {}, '-w', '%{http_code}')).toMatch(/401$/);
  });

  it.each(['sandbox', 'supervisor'])(
    'finds that the %s was killed, and rebuilds it',
    async (victim) => {
      const cli = await createCli();
      await cli.agent('start', 'app');
      expect(cli.socketFolders()).toHaveLength(1);
      process.kill(
        victim === 'sandbox' ? Math.min(...processesWith(cli.workDir)) : cli.record().supervisorPid,
        'SIGKILL',
      );
      await expect.poll(() => processesWith(cli.workDir)).toEqual([]);
      await expect.poll(cli.socketFolders).toEqual([]);

      expect(await cli.agent('status', 'app')).toMatchObject({
        exitCode: 1,
        stdout: expect.stringContaining('app: down'),
      });
      expect((await cli.agent('start', 'app')).stderr).toContain('will be rebuilt');
      expect(JSON.parse((await cli.agent('status', '--json')).stdout)).toMatchObject([
        { status: 'running' },
      ]);
    },
  );

  it('fails with the reason, and leaves nothing when it is interrupted', async () => {
    const failing = await createCli({
      bridgeProvisioning: { setupCommands: ['echo no luck; false'] },
    });
    expect(await failing.agent('start', 'app')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('exited with 1'),
    });

    const slow = await createCli({ bridgeProvisioning: { setupCommands: ['sleep 600'] } });
    const starting = slow.start(['agent', 'start', 'app']);
    await starting.waitFor(/Running sleep/);
    await starting.stop('SIGINT');
    await expect.poll(() => processesWith(slow.workDir)).toEqual([]);
  });
});

describe('a bridge that was started by name', () => {
  it('can be started, probed and stopped in the terminal chat', async () => {
    const cli = await createCli();
    const input = '/agent-start app\n/agent-status\n/agent-stop app\n/agent-status app\n';
    expect((await cli.run(['chat'], { input })).stdout).toMatch(
      /^(app: running at http:\S+ \(bubblewrap\)\n).*\n\1Stopped the bridge of app.\napp: stopped\n$/,
    );
  });

  it('outlasts Jeeves when bridge_start started it', async () => {
    const { jeeves } = await createProject();
    const app = { agentId: 'app' };
    const started = await jeeves.tool('bridge_start', app);
    expect(started).toEqual({
      bridgeId: 'app',
      mcpUrl: `http://localhost:${started.port}/mcp`,
      port: started.port,
      status: 'running',
    });

    await jeeves.restart();
    expect((await jeeves.tool('bridge_start', app)).status).toBe('already_running');
    expect(await jeeves.ask('/status app')).toContain('Bridge: up');
    expect(await jeeves.tool('bridge_stop', app)).toEqual({ ...app, status: 'stopped' });
    expect((await jeeves.tool('bridge_stop', app)).error).toBe('BRIDGE_NOT_FOUND');
  });

  it('does not stop when idle, and can be stopped and started by its BridgeAgent', async () => {
    const { jeeves, project } = await createProject();
    const { bridges } = jeeves.services;
    const agent = await bridges.startBridge('app');
    await jeeves.clock.advance(3_600_000);
    expect(await bridges.of(project()).probe()).toEqual({ state: 'up' });

    await agent.stop();
    expect(await bridges.of(project()).probe()).toEqual({ state: 'stopped' });
    await agent.start();
    expect(await agent.client.readFile('/workspace/README.md')).toBe('# App\n');
  });
});
