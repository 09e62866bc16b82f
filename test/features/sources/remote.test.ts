import { mkdirSync, renameSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { meterOn } from '../../../bench/meter.ts';
import { DAY, MINUTE } from '../../../habitat/core/base/clock.ts';
import { startServer, TOKEN } from '../../sandbox/support.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { createRepository } from '../../support/git.ts';
import { createWatch } from './support.ts';

/** Two runs of a remote log command. */
const REMOTE_MS = 11_000;

async function watchRemote(project = {}, flags: string[] = []) {
  const folder = createRepository({ 'logs/app.log': 'ERROR long ago\n' });
  const server = await startServer(folder, flags);
  const watch = await createWatch({
    folder,
    project: { remote: { url: server.url, tokenSecret: 'APP_TOKEN' }, ...project },
    env: { APP_TOKEN: TOKEN },
    fetch,
    clock: new FakeClock(new Date().toISOString()),
  });
  return { folder, server, watch };
}

describe('a watch over a real bridge', () => {
  it('follows a log through a rotation, and shows the commits there', async () => {
    const { watch } = await watchRemote();
    watch.write('ERROR just before\n');
    renameSync(watch.path(), watch.path('logs/app.log.1'));
    watch.write('ERROR disk full\n');
    await watch.pass(2 * REMOTE_MS);

    expect(watch.open().sort()).toEqual(['1 disk full', '1 just before']);
    expect(watch.messages()[0]).toContain('Start the project');
  });

  it('follows a command, which feeds the tail and the digest too', async () => {
    const { watch } = await watchRemote({ logPatterns: [], logCommands: ['cat logs/app.log'] });
    watch.write('ERROR disk full\n');
    await watch.pass(REMOTE_MS);

    expect(watch.open()).toEqual(['1 disk full']);
    expect(await watch.jeeves.ask('/logs api 1')).toContain('ERROR disk full');
    expect(await watch.jeeves.ask('/errors api')).toContain('2 kinds of error');
  });

  it('reads a folder beyond the project only when the bridge allows it', async () => {
    const [allowed, closed] = [1, 2].map(() => temporaryFolder({ 'a.log': 'from outside\n' }));
    const { watch } = await watchRemote({}, ['--allow', allowed]);
    const read = (folder) =>
      watch.jeeves.tool('agent_logs', { agentId: 'api', pattern: `${folder}/*.log` });

    expect(await read(allowed)).toMatchObject({ logs: [{ lines: ['from outside'] }] });
    expect(await read(closed)).toMatchObject({ error: 'OUTSIDE_ALLOWED_PATH' });
  });

  it('says once that the bridge is down, then that it is back and what was missed', async () => {
    const { folder, server, watch } = await watchRemote();
    await server.stop();
    watch.write('ERROR disk full\n');
    await watch.pass(2 * MINUTE);
    expect(watch.messages()).toEqual([expect.stringContaining('The bridge is down')]);

    await startServer(folder, ['--port', new URL(server.url).port]);
    await watch.pass(MINUTE);
    expect(watch.messages().join()).toContain('the bridge is back');
    expect(watch.open()).toEqual(['1 disk full']);
  });
});

describe('the traffic of a watch', () => {
  /** Three projects on one bridge, of which `api` has 90 logs. */
  async function watchMetered(rewrite?) {
    const names = Array.from({ length: 90 }, (_, n) => `logs/part-${n}.log`);
    const folder = temporaryFolder(
      Object.fromEntries([...names, 'a/x.log', 'b/x.log'].map((name) => [name, 'ERROR old\n'])),
    );
    const server = await startServer(folder, ['--read-only']);
    const meter = await meterOn(server.url, rewrite);
    onTestFinished(() => meter.close());

    const remote = { url: meter.url, tokenSecret: 'APP_TOKEN' };
    const entry = (id, projectPath, pattern) => {
      return { id, projectPath, logPatterns: [pattern], remote, watch: true };
    };
    const agents = [
      entry('api', folder, 'logs/*.log'),
      ...['a', 'b'].map((id) => entry(id, `${folder}/${id}`, '*.log')),
    ];
    const watch = await createWatch({ folder, config: { agents }, env: { APP_TOKEN: TOKEN } });
    meter.read();
    return { folder, server, meter, watch };
  }

  it('is one request a round for a machine, and under 50 MB a day', async () => {
    const { meter, watch } = await watchMetered();
    await watch.pass(2 * MINUTE);
    const { requests, bytes } = meter.read();

    expect(requests).toBe(60);
    expect(bytes * (DAY / (2 * MINUTE))).toBeLessThan(40e6);
  });

  it('brings a card within 3 s, wherever in the round the error falls', async () => {
    const { watch } = await watchMetered();
    for (const [index, name] of ['logs/part-3.log', 'b/x.log', 'logs/new.log'].entries()) {
      await watch.pass(1000 * index);
      watch.write(`ERROR ${['disk full', 'no route', 'bad gateway'][index]}\n`, name);
      await watch.pass(3000);
      expect(watch.open()).toHaveLength(index + 1);
    }
  });

  it('does not ask about each file again when one is added', async () => {
    const { meter, watch } = await watchMetered();
    watch.write('INFO up\n', 'logs/new.log');
    await watch.pass(4000);

    expect(meter.read().requests).toBeLessThan(20);
  });

  it('misses nothing when the bridge starts anew between two rounds', async () => {
    const { folder, server, watch } = await watchMetered();
    await server.stop();
    watch.write('ERROR disk full\n', 'logs/part-3.log');
    await startServer(folder, ['--port', new URL(server.url).port]);
    await watch.pass(3000);

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('follows a folder that a deploy has put in the place of the old one', async () => {
    const { folder, watch } = await watchRemote();
    renameSync(folder, `${temporaryFolder()}/old`);
    mkdirSync(folder);
    watch.write('ERROR disk full\n');
    await watch.pass(4000);

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('still works with a bridge that knows no rounds', async () => {
    const { watch } = await watchMetered((text) => text.replace('bridge_round', 'bridge_never'));
    watch.write('ERROR disk full\n', 'logs/part-3.log');
    await watch.pass(REMOTE_MS);

    expect(watch.open()).toEqual(['1 disk full']);
  });
});
