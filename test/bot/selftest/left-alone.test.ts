import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { logConnections } from '../../../bot/selftest/connection-log.ts';
import {
  checkConnections,
  checkLeftovers,
  checkOwner,
  observeOwner,
} from '../../../bot/selftest/left-alone.ts';
import { HOUR } from '../../../habitat/core/base/clock.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { startProcess } from '../../support/program.ts';
import { serveSite } from '../../features/web/site.ts';
import { openWorkspace } from '../../../habitat/workspace.ts';

function createOwner() {
  const home = temporaryFolder({ '.jeeves/config.json': '{}', '.jeeves/state/jeeves.db': '' });
  return openWorkspace({ workDir: join(home, '.jeeves'), env: { HOME: home } });
}

async function startIdler(script, ...args) {
  const code = `${script}; console.log('ready'); setInterval(() => {}, 1000)`;
  const idler = startProcess(process.execPath, ['-e', code, ...args], {});
  await idler.waitFor(/ready/);
  return idler;
}

const startBot = ({ stateDir }) =>
  startIdler("fs.openSync(process.argv[1] + '/jeeves.db')", stateDir);
const failures = (results) => results.filter(({ status }) => status === 'fail');

describe("the check on the owner's state", () => {
  it.each([
    ['an edited config', { '.jeeves/config.json': '{"agents":[]}' }, 'config.json'],
    ['a new .env', { '.jeeves/.env': 'A=1' }, '.env'],
    ['a written queue', { '.jeeves/state/jeeves.db': 'rows' }, 'jeeves.db'],
    ['a new session', { '.jeeves-sessions/cli-1/transcript.jsonl': '' }, 'cli-1'],
    ["the other bin's work dir", { 'habitats/config.json': '{}' }, 'habitats'],
    ['a service', { '.config/systemd/user/jeeves.service': '' }, 'jeeves.service'],
  ])('fails on %s', async (_name, files, named) => {
    const owner = createOwner();
    const before = await observeOwner(owner);
    expect(failures(checkOwner(owner, before))).toEqual([]);

    writeFiles(owner.home, files);
    expect(failures(checkOwner(owner, before))).toMatchObject([
      { detail: expect.stringContaining(named) },
    ]);
  });

  it("lets a running bot write its queue, but not lose the owner's config", async () => {
    const owner = createOwner();
    await startBot(owner);
    const before = await observeOwner(owner);

    writeFiles(owner.stateDir, { 'jeeves.db': 'rows' });
    expect(failures(checkOwner(owner, before))).toEqual([]);
    rmSync(owner.config.path);
    expect(failures(checkOwner(owner, before))).toHaveLength(1);
  });

  it("fails when the owner's bot has ended", async () => {
    const owner = createOwner();
    const bot = await startBot(owner);
    const before = await observeOwner(owner);
    await bot.stop();

    expect(failures(checkOwner(owner, before))).toMatchObject([
      { detail: `Process ${bot.pid} has ended.` },
    ]);
  });
});

describe('the check for leftovers', () => {
  it("fails on a process of the run's and ends it, and leaves any other alone", async () => {
    const [root, elsewhere] = [temporaryFolder(), temporaryFolder()];
    const [leftover, bystander] = [await startIdler('', root), await startIdler('', elsewhere)];
    let now = 0;
    const hastyClock = { monotonic: () => (now += HOUR) };

    expect(await checkLeftovers(root, hastyClock)).toMatchObject({ status: 'fail' });
    expect(await leftover.exited).toMatchObject({ signal: 'SIGKILL' });
    expect(await checkLeftovers(root, hastyClock)).toMatchObject({ status: 'pass' });
    expect(await bystander.stop()).toMatchObject({ signal: 'SIGTERM' });
  });
});

describe('the check on connections', () => {
  it('sees where a process connects, by fetch and by http', async () => {
    const site = await serveSite({ '/': 'here' });
    const { logPath, env } = logConnections(temporaryFolder());
    const script = `await fetch('${site.url}'); http.get('${site.url}', () => process.exit())`;
    await startProcess(process.execPath, ['-e', script], { env }).exited;

    expect(readFileSync(logPath, 'utf8')).toBe('127.0.0.1\n127.0.0.1\n');
    expect(checkConnections(logPath)).toMatchObject({ status: 'pass' });
  });

  it('fails on a log that names any other host', () => {
    const folder = temporaryFolder({ log: '127.0.0.1\n/run/socket\n127.0.0.1.example\n' });

    expect(checkConnections(join(folder, 'log'))).toMatchObject({
      status: 'fail',
      detail: '127.0.0.1.example was contacted.',
    });
  });
});
