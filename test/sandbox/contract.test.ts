// What holds for a bridge wherever it runs.
import { randomBytes } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { RUNTIMES } from '../../habitat/sandbox/runtimes/index.ts';
import { createRepository } from '../support/git.ts';
import { createProject, startDagger, startServer, TOKEN } from './support.ts';

const FILES = { 'README.md': '# App\n', 'bin/run': 'echo run\n' };

/** Every runtime is tried as it is, unless it has a stand-in below. */
const HOSTS = {
  ...Object.fromEntries(
    RUNTIMES.map(({ name }) => [
      name,
      () => createProject({ files: FILES, config: { bridgeRuntime: name } }),
    ]),
  ),
  dagger: async () => createProject({ files: FILES, env: (await startDagger()).env }),
  async remote() {
    const folder = createRepository(FILES);
    const remote = { url: (await startServer(folder)).url, tokenSecret: 'APP_TOKEN' };
    return createProject({ entry: { projectPath: folder, remote }, env: { APP_TOKEN: TOKEN } });
  },
};

const codeOf = (work) =>
  work.then(
    () => 'no error',
    (error) => error.code,
  );

async function expectFilesOfTheProjectAndNoOthers(client) {
  expect(await client.health()).toMatchObject({ status: 'healthy' });
  expect(JSON.stringify(await client.listTools())).toMatch(/exec_run.*fs_read/);
  expect(await client.readFile('README.md')).toBe('# App\n');
  expect(await client.listDirectory()).toContainEqual({ name: 'bin', type: 'directory' });
  expect([await client.fileExists('bin/run'), await client.fileExists('no')]).toEqual([
    true,
    false,
  ]);

  await client.writeFile('new/é 1.txt', 'naïve ☕\n');
  expect(await client.readFile('new/é 1.txt')).toBe('naïve ☕\n');
  expect(await client.stat('new/é 1.txt')).toMatchObject({ size: 11, isFile: true });

  const large = Buffer.concat([Buffer.alloc(9), randomBytes(5_000_000)]);
  await client.writeFile('large.bin', large);
  expect((await client.readBytes('large.bin', 0, 6e6)).bytes.equals(large)).toBe(true);
  expect((await client.readBytes('large.bin', 4e6, 9)).bytes).toEqual(large.subarray(4e6, 4e6 + 9));

  await client.execute('ln -s /usr/bin out');
  expect(await codeOf(client.readFile('large.bin'))).toBe('BINARY_FILE');
  expect(await codeOf(client.readFile('missing'))).toBe('FILE_NOT_FOUND');
  expect(await codeOf(client.readFile('bin'))).toBe('NOT_A_FILE');
  expect(await codeOf(client.listDirectory('README.md'))).toBe('NOT_A_DIRECTORY');
  expect(await codeOf(client.listDirectory('..'))).toBe('OUTSIDE_ALLOWED_PATH');
  expect(await codeOf(client.stat('out/sh'))).toBe('OUTSIDE_ALLOWED_PATH');
}

async function expectCommandsAndHowEachEnded(client) {
  expect(await client.execute('sh run; echo oops >&2; exit 3', { cwd: 'bin' })).toMatchObject({
    stdout: 'run\n',
    stderr: 'oops\n',
    exitCode: 3,
    timedOut: false,
  });
  expect((await client.execute('echo "[$BRIDGE_TOKEN]"')).stdout).toBe('[]\n');
  expect(await client.execute('sleep 600', { timeout: 50 })).toMatchObject({ timedOut: true });

  const long = await client.execute('seq 100000', { maxOutputBytes: 100 });
  expect(long.stdout).toMatch(/^1\n2\n.*bytes left out.*\n100000\n$/s);

  const stop = new AbortController();
  const running = client.execute('echo $$ >pid; exec sleep 600', { signal: stop.signal });
  await expect.poll(() => client.readFile('pid')).toMatch(/\d/);
  stop.abort(new Error('Enough.'));
  await expect(running).rejects.toThrow('Enough.');
  await expect.poll(async () => (await client.execute('kill -0 $(cat pid)')).exitCode).toBe(1);

  expect((await client.callTool('git_status')).structuredContent.changes).toEqual(['?? pid']);
  await client.callTool('git_commit', { message: 'Add a file' });
  expect((await client.execute('git log -1 --format=%s')).stdout).toBe('Add a file\n');
  expect((await client.getLogs()).join('\n')).toContain('git_commit');
}

describe.each(Object.keys(HOSTS))('a bridge on %s', (host) => {
  it("runs commands and reports how each ended, and serves the project's files only", async () => {
    const { jeeves } = await HOSTS[host]();
    const { client } = await jeeves.services.bridges.startBridge('app');
    await client.connect();
    const { bridges } = await jeeves.tool('bridge_list');
    expect(bridges).toMatchObject([{ agentId: 'app', status: 'running', runtime: host }]);

    await expectCommandsAndHowEachEnded(client);
    await expectFilesOfTheProjectAndNoOthers(client);
  });
});
