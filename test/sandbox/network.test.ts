// What a bubblewrap sandbox reaches. Every server is one that the test starts on loopback.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { serveRepository } from '../support/git-server.ts';
import { createRepository, git } from '../support/git.ts';
import { attempt } from '../support/model-calls.ts';
import { createProject, listenOnLoopback, reach, serveText } from './support.ts';

const REFUSAL = /may not reach 127\.0\.0\.1:\d+, which is a private.*sandboxNetwork to "host"/;
const askProxy = (url: string, flags = '') => `curl -sS --noproxy '' ${flags} ${url}`;

describe('a sandbox with the network', () => {
  it('reaches a mirror while it is set up, for a command that asks, and by the config', async () => {
    const { url } = await serveText('hello');
    const entry = { bridgeProvisioning: { setupCommands: [`curl -s ${url} >fetched`] } };
    const { jeeves, run, output } = await createProject({ entry, env: { PIP_INDEX_URL: url } });

    expect(await output(`cat fetched; ${reach(url)}`)).toBe('hellounreachable');
    expect((await run(reach(url), { network: true })).stdout).toBe('hello');
    expect(await output(reach(url))).toBe('unreachable');

    jeeves.services.projects.update('app', { sandboxNetwork: true });
    expect(await output(`${reach(url)}; ${askProxy(url)}; ${askProxy(url, '-p')}`)).toBe(
      'hello'.repeat(3),
    );
  });

  it("does not reach the host's localhost, even beside a mirror, and says why", async () => {
    const [database, mirror] = [await serveText('rows'), await serveText('packages')];
    const entry = { bridgeProvisioning: { setupCommands: [`(${reach(database.url)}) >fetched`] } };
    const { run } = await createProject({ entry, env: { GOPROXY: mirror.url } });
    const online = (command: string) => run(command, { network: true });

    expect((await online(`cat fetched; ${reach(database.url)}`)).stdout).toBe(
      'unreachable\nunreachable\n',
    );
    expect((await online(askProxy(database.url))).stdout).toMatch(REFUSAL);
    expect((await online(askProxy(database.url, '-p'))).stderr).toMatch(REFUSAL);
    expect(database.paths).toEqual([]);
  });

  it("points npm at the mirror in the host's .npmrc, and at one on a port that only root may open", async () => {
    const { url } = await serveText('');
    const { jeeves, output } = await createProject({
      env: { GOPROXY: 'http://localhost/go,direct' },
    });
    writeFiles(jeeves.home, { '.npmrc': `registry=${url}/` });

    expect(await output('npm config get registry; echo $GOPROXY')).toBe(
      `${url}/\nhttp://localhost:30080/go,direct`,
    );
  });

  it('tells of a refusal when it makes a setup command fail', async () => {
    const { url } = await serveText('rows');
    const entry = { bridgeProvisioning: { setupCommands: [askProxy(url, '-p')] } };
    expect((await (await createProject({ entry })).run('true')).message).toMatch(REFUSAL);
  });

  it('has the host\'s network, set-up included, with sandboxNetwork "host"', async () => {
    const { url } = await serveText('rows');
    const bridgeProvisioning = { setupCommands: [`curl -s ${url} >fetched`] };
    const { jeeves, output } = await createProject({
      entry: { sandboxNetwork: 'host', bridgeProvisioning },
    });
    expect(await output(`cat fetched; ${reach(url)}`)).toBe('rowsrows');

    jeeves.services.projects.update('app', { sandboxNetwork: true });
    expect(await output(reach(url))).toBe('unreachable');
  });

  it("is given the host's network by a model only on a card that says what that means", async () => {
    const { jeeves } = await createProject();
    const change = { agentId: 'app', sandboxNetwork: 'host' };
    const { card } = await attempt(jeeves, 'agents_update', change);

    expect(card).toContain('localhost and private network');
    expect(jeeves.services.projects.get('app').sandboxNetwork).toBeUndefined();
  });

  it('shares /tmp, but not its way out, with a command that runs beside it', async () => {
    const { url } = await serveText('hello');
    const { jeeves, run, output } = await createProject({ env: { PIP_INDEX_URL: url } });
    await output('echo before >/tmp/note');

    const wait = (name: string) => `until [ -e /tmp/${name} ]; do sleep 0.05; done`;
    const online = run(
      `cat /tmp/note; echo $http_proxy >/tmp/p; mv /tmp/p /tmp/proxy; ${wait('done')}; ${reach(url)}`,
      { network: true },
    );
    const offline = await output(`${wait('proxy')}
      find /run /tmp /workspace ~ /proc/[0-9]*/root/run -type s 2>/dev/null
      ${reach(`--noproxy '' -x "$(cat /tmp/proxy)" ${url}`)}; ${reach(url)}; touch /tmp/done`);

    expect(offline).toBe('unreachable\nunreachable');
    expect((await online).stdout).toBe('before\nhello');
    expect(await output('cat /tmp/note')).toBe('before');

    await jeeves.tool('bridge_stop', { agentId: 'app' });
    expect(readdirSync(join(jeeves.workDir, 'state/sandboxes/app/tmp'))).toEqual([]);
  });

  it("lets a test reach its own servers, with clients that heed the proxy's variables", async () => {
    const files = {
      'test.mjs': `import { createServer } from 'node:http';
        import { exec } from 'node:child_process';
        createServer((_, response) => response.end('own ')).listen(8123, async () => {
          const text = await (await fetch('http://127.0.0.1:8123')).text();
          exec('curl -s localhost:8123', (_, out) => process.stdout.write(text + out, () => process.exit()));
        });`,
    };
    const { output } = await createProject({ files, entry: { sandboxNetwork: true } });
    expect(await output('node test.mjs')).toBe('own own');
  });

  it("clones over HTTPS with the host's own certificate, and never gets the key beside it", async () => {
    const folder = temporaryFolder();
    const subject = '-subj /CN=localhost -addext subjectAltName=DNS:localhost';
    const make = `req -x509 -newkey ed25519 -nodes -keyout key -out cert ${subject}`;
    execFileSync('openssl', make.split(' '), { cwd: folder, stdio: 'ignore' });
    const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(folder, name), 'utf8'));
    writeFiles(folder, { 'both.pem': key + cert });

    const library = createRepository({ 'lib.txt': 'library' });
    git(library, 'update-server-info');
    const server = createServer({ key, cert }, (request, response) => {
      const file = join(library, '.git', request.url.split('?')[0]);
      if (existsSync(file)) response.end(readFileSync(file));
      else response.writeHead(404).end();
    });
    const url = `https://localhost:${await listenOnLoopback(server)}`;
    const env = { GOPROXY: url, GIT_SSL_CAINFO: join(folder, 'both.pem'), SSL_CERT_DIR: folder };
    const { output } = await createProject({ env, entry: { sandboxNetwork: true } });

    const clone = `no_proxy= NO_PROXY= git clone -q ${url} /tmp/lib && cat /tmp/lib/lib.txt`;
    expect(await output(clone)).toBe('library');
    expect(await output('grep -ho "BEGIN [A-Z ]*" $GIT_SSL_CAINFO $SSL_CERT_DIR/both.pem')).toBe(
      'BEGIN CERTIFICATE\nBEGIN CERTIFICATE',
    );
  });

  it("gets no skill repository from the host's localhost, unless it has the host's network", async () => {
    const { url, requests } = await serveRepository(createRepository({ 'SKILL.md': 'Notes.' }));
    const bridgeProvisioning = { skillRepos: [{ name: 'notes', gitRepo: url }] };
    const { jeeves, run } = await createProject({ entry: { bridgeProvisioning } });

    expect((await run('true')).message).toMatch(REFUSAL);
    expect(requests).toEqual([]);

    jeeves.services.projects.update('app', { sandboxNetwork: 'host' });
    await run('true');
    expect(requests).not.toEqual([]);
  });
});
