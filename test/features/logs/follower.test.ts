import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32, gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { HOUR } from '../../../habitat/core/base/clock.ts';
import { followLogs } from '../../../habitat/features/logs/index.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { createJeeves } from '../../support/habitat.ts';

const PAST = 'INFO started\n';

/** Follows the logs of a project. `pass` lets seconds go by, and gives the lines that they brought. */
async function following(logs, files = { 'logs/app.log': PAST } as object) {
  const folder = temporaryFolder(files);
  const config = { agents: [{ id: 'api', projectPath: folder, ...logs }] };
  const { services, clock } = await createJeeves({ config });
  const followers = () => followLogs(services, services.projects.get('api'));
  let current;

  async function pass(seconds) {
    current ??= followers();
    const lines: string[] = [];
    for (let left = seconds; left > 0; left--, clock.jump(1000)) {
      for (const follower of current.filter((one) => one.isDue())) {
        await follower.look(new AbortController().signal, async (found) => () => {
          lines.push(...found.flatMap((log) => log.lines));
        });
      }
    }
    return lines;
  }
  const append = (text, name = 'logs/app.log') => appendFileSync(join(folder, name), text);
  return { services, clock, folder, pass, append };
}

it('goes on running log commands when the date steps back', async () => {
  const { clock, pass, append } = await following({ logCommands: ['cat logs/app.log'] });
  await pass(3);
  clock.shiftDate(-HOUR);
  append('ERROR disk full\n');

  expect(await pass(3)).toEqual(['ERROR disk full']);
});

it('goes on walking to files that are not hot when the date steps back', async () => {
  const names = Array.from({ length: 70 }, (_, n) => `logs/${n}.log`);
  const files = Object.fromEntries(names.map((name) => [name, '']));
  const { clock, pass, append } = await following({ logPatterns: ['logs/*.log'] }, files);
  await pass(3);
  clock.shiftDate(-HOUR);
  for (const name of names) append('ERROR disk full\n', name);

  expect(await pass(35)).toHaveLength(70);
});

it('reads on from the cursors that the first release stored', async () => {
  const logs = { logPatterns: ['logs/*.log'], logCommands: ['cat logs/app.log'] };
  const { services, folder, pass, append } = await following(logs);
  const source = await services.machines.filesOf(services.projects.get('api'));
  const { identity } = await source.stat('logs/app.log');
  const cursors = {
    [`pattern:${folder}:logs/*.log`]: true,
    [`file:${identity}`]: { name: 'logs/app.log', offset: PAST.length, mark: crc32(PAST) },
    'command:cat logs/app.log': { count: 1, ending: [crc32(PAST.trim())], grewAt: 1 },
  };
  for (const [key, cursor] of Object.entries(cursors)) {
    const insert = "INSERT INTO log_cursors (project, key, cursor) VALUES ('api', ?, ?)";
    services.database.run(insert, key, JSON.stringify(cursor));
  }
  append('ERROR while away\n');

  expect(await pass(4)).toEqual(['ERROR while away', 'ERROR while away']);
});

it('reads what UTF-16 gains after its start, and past NULs', async () => {
  const wide = (text) => Buffer.from(text, 'utf16le');
  const { pass, append } = await following(
    { logPatterns: ['logs/*.log'] },
    { 'logs/wide.log': wide(`\ufeff${PAST}`), 'logs/app.log': 'a\0b\n' },
  );
  await pass(3);
  append(wide('ERROR диск полон\r\n'), 'logs/wide.log');
  append('\0\0ERROR disk full\n');

  expect((await pass(4)).sort()).toEqual(['ERROR disk full', 'ERROR диск полон']);
});

it('takes nothing from a rotated log that has been gzipped', async () => {
  const { folder, pass } = await following({ logPatterns: ['logs/*'] });
  await pass(3);
  const text = Array.from({ length: 5000 }, (_, n) => `ERROR job ${n * n} died\n`).join('');
  writeFiles(folder, { 'logs/app.log.1.gz': gzipSync(text) });

  expect(await pass(4)).toEqual([]);
});
