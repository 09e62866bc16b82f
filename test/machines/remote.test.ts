import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, renameSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { callTool } from '../../bot/selftest/stand-ins/gemini.ts';
import { serveOnLoopback } from '../../bot/selftest/stand-ins/loopback.ts';
import { endpointOf } from '../../habitat/machines/remote-machine.ts';
import { temporaryFolder } from '../support/folders.ts';
import { createProgram, startProcess } from '../support/program.ts';
import { createProject, startServer, succeeds, TOKEN } from '../sandbox/support.ts';

const FILES = {
  'app/STATUS.md': 'All well.',
  'app/logs/app.log': 'first\nsecond\n',
  'app/.env': 'KEY=live-value',
  'other/notes.txt': 'not this project',
};

const entryFor = (folder, url, more = {}) => ({
  projectPath: join(folder, 'app'),
  remote: { url, tokenSecret: 'APP_TOKEN', ...more },
  statusFile: 'STATUS.md',
  logPatterns: ['logs/*.log'],
  commands: { restart: 'touch restarted; echo done' },
});

async function createRemote({ flags = [], through = async (url) => url } = {}) {
  const folder = temporaryFolder(FILES);
  const server = await startServer(folder, flags);
  const entry = entryFor(folder, await through(server.url));
  const made = await createProject({ entry, env: { APP_TOKEN: TOKEN } });
  return { ...made, server, app: join(folder, 'app') };
}

describe('a remote project', () => {
  it('has the end of a large log read, without the rest of it', async () => {
    let bytesMoved = 0;
    async function through(url) {
      const proxy = await serveOnLoopback(async (request) => {
        const headers = [...request.headers].filter(([name]) => /^(acc|auth|content-t)/.test(name));
        const answer = await (
          await fetch(url, { method: 'POST', headers, body: await request.text() })
        ).text();
        bytesMoved += answer.length;
        return new Response(answer);
      });
      onTestFinished(() => proxy.close());
      return proxy.url;
    }
    const { jeeves, app } = await createRemote({ through });
    appendFileSync(
      join(app, 'logs/app.log'),
      `${'an ordinary line\n'.repeat(2_000_000)}the last\n`,
    );

    const { logs } = await jeeves.tool('agent_logs', { agentId: 'app', tail: 1 });
    expect(logs).toMatchObject([{ lines: ['the last'] }]);
    expect(bytesMoved).toBeLessThan(1_000_000);
  });

  it('keeps its secrets and its neighbours closed, also behind a link', async () => {
    const { jeeves, app } = await createRemote();
    symlinkSync('.env', join(app, 'settings'));
    symlinkSync('../other', join(app, 'next-door'));
    const errorOf = async (tool, path) => (await jeeves.tool(tool, { agentId: 'app', path })).error;

    for (const tool of ['read_file', 'bridge_read']) {
      expect(await errorOf(tool, 'STATUS.md')).toBeUndefined();
      expect(await errorOf(tool, '.env')).toBe('PERMISSION_DENIED');
      expect(await errorOf(tool, 'settings')).toBe('PERMISSION_DENIED');
      expect(await errorOf(tool, '../other/notes.txt')).toBe('OUTSIDE_ALLOWED_PATH');
      expect(await errorOf(tool, 'next-door/notes.txt')).toBe('OUTSIDE_ALLOWED_PATH');
    }
    expect(await errorOf('bridge_ls', 'next-door')).toBe('OUTSIDE_ALLOWED_PATH');

    const source = await jeeves.services.machines.filesOf(jeeves.services.projects.get('app'));
    await expect(source.write('next-door/new/file', '')).rejects.toThrow('outside');
    await expect(source.read('settings', 0, 99)).rejects.toThrow('may hold secrets');
  });

  it('knows a log through a rename, and reads to its end', async () => {
    const { jeeves, project, app } = await createRemote();
    const source = await jeeves.services.machines.filesOf(project());
    const { identity } = await source.stat('logs/app.log');
    renameSync(join(app, 'logs/app.log'), join(app, 'logs/old.log'));
    truncateSync(join(app, 'logs/old.log'), 9);

    expect(await source.stat('logs/app.log')).toBeUndefined();
    expect(await source.stat('logs/old.log')).toMatchObject({ identity, size: 9 });
    expect(String(await source.read('logs/old.log', 6, 100))).toBe('sec');
    expect(await source.read('logs/old.log', 50, 100)).toHaveLength(0);
  });

  it("runs a model's command only after approval, and the owner's at once", async () => {
    const { jeeves, app } = await createRemote();
    jeeves.gemini.script(
      callTool('bridge_exec', { agentId: 'app', command: 'touch made', cwd: 'logs' }),
      'Made.',
    );

    expect(await jeeves.ask('make it')).toMatch(/Run on 127.*cd "logs"\ntouch made/s);
    expect(existsSync(join(app, 'logs/made'))).toBe(false);
    await jeeves.tap('Approve');
    expect(existsSync(join(app, 'logs/made'))).toBe(true);

    expect(await jeeves.ask('/run app restart')).toMatch(/exit code 0.*done/s);
    expect(existsSync(join(app, 'restarted'))).toBe(true);
  });

  it('can be read-only', async () => {
    const { jeeves, app } = await createRemote({ flags: ['--read-only'] });

    expect((await jeeves.tool('agent_status', { agentId: 'app' })).statusFile.content).toBe(
      'All well.',
    );
    expect((await jeeves.tool('bridge_monitor', { agentId: 'app' })).status).toBe('healthy');
    expect(await jeeves.ask('/run app restart')).toContain('read-only');
    expect(existsSync(join(app, 'restarted'))).toBe(false);
  });

  it.each([
    ['http://127.0.0.1:8080', {}, undefined],
    ['http://[::1]:8080', {}, undefined],
    ['https://bridge.example', {}, undefined],
    ['http://bridge.example', { allowHttp: true }, undefined],
    ['http://bridge.example', {}, 'INSECURE_BRIDGE'],
    ['http://127.0.0.1.example', {}, 'INSECURE_BRIDGE'],
    ['https://bridge.example', { tokenSecret: 'UNSET' }, 'BRIDGE_UNAUTHORIZED'],
  ])('at %s with %j gives %s', (url, more, code) => {
    const attempt = () => endpointOf('app', { url, ...more }, { env: () => undefined });
    if (code) expect(attempt).toThrow(expect.objectContaining({ code }));
    else expect(attempt().url.pathname).toBe('/mcp');
  });
});

describe.runIf(succeeds('unshare', '-Urn', 'true'))(
  'a project in another network namespace',
  () => {
    /** Starts a namespace, and returns the command that enters it. */
    async function createNamespace(command: string[]) {
      const [program, ...args] = [...command, 'sh', '-c', 'echo ready; exec cat'];
      const holder = startProcess(program, args, {});
      await holder.waitFor(/ready/);
      return {
        pid: holder.pid,
        enter: ['nsenter', '-U', '-n', '--preserve-credentials', '-t', String(holder.pid)],
      };
    }

    it('is read across the link, is reported when that is cut, and is read again', async () => {
      const here = await createNamespace(['unshare', '-Urn']);
      const there = await createNamespace([...here.enter, 'unshare', '-n']);
      const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
      const ip = ({ enter }, words) =>
        execFileSync(enter[0], [...enter.slice(1), 'ip', ...words.split(' ')], { env });
      ip(here, `link add near type veth peer name far netns ${there.pid}`);
      ip(here, 'address add 192.0.2.1/24 dev near');
      ip(there, 'address add 192.0.2.2/24 dev far');
      ip(here, 'link set near up');
      ip(there, 'link set far up');

      const folder = temporaryFolder(FILES);
      const { url } = await startServer(folder, ['--host', '192.0.2.2'], there.enter);
      const agents = [{ id: 'app', ...entryFor(folder, url, { allowHttp: true }) }];
      const files = { '.jeeves/config.json': JSON.stringify({ agents }) };
      const program = await createProgram({ files, env: { APP_TOKEN: TOKEN } });
      const jeeves = (...args) =>
        startProcess('nsenter', [...here.enter.slice(1), process.execPath, program.file, ...args], {
          env: program.env,
        }).exited;
      const logs = async () =>
        JSON.parse((await jeeves('tool', 'agent_logs', '{"agentId":"app"}')).stdout);

      expect((await jeeves('tool', 'agent_status', '{"agentId":"app"}')).stdout).toContain(
        'All well.',
      );
      expect((await logs()).logs[0].lines).toEqual(['first', 'second']);

      ip(here, 'link set near down');
      appendFileSync(join(folder, 'app/logs/app.log'), 'third\n');
      expect((await logs()).error).toBe('BRIDGE_UNREACHABLE');
      expect(await jeeves('agent', 'status')).toMatchObject({
        exitCode: 1,
        stdout: expect.stringContaining('app: down'),
      });

      ip(here, 'link set near up');
      expect((await logs()).logs[0].lines).toEqual(['first', 'second', 'third']);
    });
  },
);
