import { renameSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../habitat/core/base/clock.ts';
import { startServer, TOKEN } from '../../sandbox/support.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { createRepository } from '../../support/git.ts';
import { createWatch } from './support.ts';

/** Two of a remote watch's looks. */
const REMOTE_MS = 11_000;

async function watchRemote(project = {}, flags: string[] = []) {
  const folder = createRepository({ 'logs/app.log': 'ERROR long ago\n' });
  const server = await startServer(folder, flags);
  const watch = await createWatch({
    folder,
    project: { remote: { url: server.url, tokenSecret: 'APP_TOKEN' }, ...project },
    env: { APP_TOKEN: TOKEN },
    fetch,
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
