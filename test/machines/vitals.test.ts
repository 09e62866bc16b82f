import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { systemClock } from '../../habitat/core/base/clock.ts';
import { remoteProcesses } from '../../habitat/machines/apps/collectors.ts';
import { Rounds } from '../../habitat/machines/rounds.ts';
import { readVitals } from '../../habitat/machines/vitals.ts';
import { startServer, TOKEN } from '../sandbox/support.ts';
import { temporaryFolder } from '../support/folders.ts';

const MB = 2 ** 20;

/** Runs a program with a real disk of 4 MB at `folder`, of which 3 MB are taken. */
function withSmallDisk(folder: string) {
  const fill = `head -c ${3 * MB} /dev/zero > "$0/big" && mkdir "$0/app" && exec "$@"`;
  const jail = ['bwrap', '--die-with-parent', '--dev-bind', '/', '/'];
  return [...jail, '--size', `${4 * MB}`, '--tmpfs', folder, 'sh', '-c', fill, folder];
}

describe('the vitals of a machine', () => {
  const small = (mount: string) => ({
    disks: [
      { mount, bytes: { used: 3 * MB, free: MB }, inodes: { used: 3, free: expect.any(Number) } },
    ],
    systemd: [],
  });

  it('have each folder’s disk once, and nothing outside the folders that may be looked at', () => {
    const folder = temporaryFolder();
    const query = { folders: [join(folder, 'app'), folder, join(folder, 'gone')], under: [folder] };
    const source = join(import.meta.dirname, '../../habitat/machines/vitals.ts');
    const script = `const { readVitals } = await import(${JSON.stringify(source)});
      console.log(JSON.stringify(await readVitals(${JSON.stringify(query)}, {})));`;
    const [program, ...args] = [...withSmallDisk(folder), process.execPath, '-e', script];

    expect(JSON.parse(execFileSync(program, args, { encoding: 'utf8' }))).toEqual(small(folder));
  });

  it('are the same through a bridge', async () => {
    const folder = temporaryFolder();
    const { url } = await startServer(folder, [], withSmallDisk(folder));
    const table = remoteProcesses(
      () => ({ url: new URL(url), token: TOKEN }),
      new Rounds(systemClock),
    );

    const folders = [join(folder, 'app'), folder, join(folder, 'gone')];
    expect(await table.vitals({ folders, under: [folder] })).toEqual(small(folder));
    const [there, here] = [
      await table.vitals({ folders: [] }),
      await readVitals({ folders: [] }, {}),
    ];
    expect(there.memory.total).toBe(here.memory.total);
    expect(there.disks[0].mount).toBe('/');
  });

  it('read the memory that is available, and the time spent waiting for it', async () => {
    const proc = temporaryFolder({
      meminfo: 'MemTotal:        1000 kB\nMemFree:           10 kB\nMemAvailable:     300 kB\n',
      'pressure/memory':
        'some avg10=50.00 avg60=31.50 avg300=9.00 total=7\nfull avg10=9.00 avg60=8.00 avg300=1.00 total=3\n',
    });

    expect((await readVitals({ folders: [] }, {}, proc)).memory).toEqual({
      total: 1_024_000,
      available: 307_200,
      stalled: 31.5,
    });
    expect((await readVitals({ folders: [] }, {}, temporaryFolder())).memory).toBeUndefined();
  });
});
