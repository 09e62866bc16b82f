import * as fs from 'node:fs';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../habitat/core/base/clock.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { PICTURE, SAVED_FORMS } from '../../support/saved-forms.ts';
import { createWatch } from './support.ts';

const OLD = `ERROR long ago\n${'INFO fine\n'.repeat(100)}`;
const withPast = (more = {}) => createWatch({ logs: { 'logs/app.log': OLD }, ...more });

describe('following files', () => {
  it('starts at the present end', async () => {
    const watch = await withPast();
    await watch.log('ERROR disk full\n');

    expect(watch.open()).toEqual(['1 disk full']);
  });

  describe.each(['logs/*.log', 'logs/*'])('through a rotation, with the pattern %s', (pattern) => {
    const rotations = {
      rename: (watch) => fs.renameSync(watch.path(), watch.path('logs/app.log.1')),
      'copy and truncate': (watch) => {
        fs.copyFileSync(watch.path(), watch.path('logs/app.log.1'));
        fs.truncateSync(watch.path());
      },
    };

    it.each(Object.entries(rotations))('reads each line once: %s', async (_name, rotate) => {
      const watch = await withPast({ project: { logPatterns: [pattern] } });
      watch.write('ERROR just before\n');
      rotate(watch);
      watch.write('ERROR disk full\n');
      await watch.pass(6000);

      expect(watch.open().sort()).toEqual(['1 disk full', '1 just before']);
    });

    it.each(Object.entries(rotations))('and through the next ones: %s', async (_name, rotate) => {
      const watch = await withPast({ project: { logPatterns: [pattern] } });
      for (let round = 0; round < 4; round++) {
        await watch.log(`ERROR early in round ${round}\n`);
        watch.write(`ERROR late in round ${round}\n`);
        if (round > 0) fs.renameSync(watch.path('logs/app.log.1'), watch.path('logs/app.log.2'));
        rotate(watch);
        await watch.pass(round === 2 ? 11 * MINUTE : 5000);
      }

      expect(watch.open()).toEqual(['4 early in round …', '4 late in round …']);
    });

    it.each(Object.entries(rotations))('and in downtime: %s', async (_name, rotate) => {
      const watch = await withPast({ project: { logPatterns: [pattern] } });
      await watch.whileDown(() => {
        watch.write('ERROR just before\n');
        rotate(watch);
        watch.write('ERROR disk full\n');
      });
      await watch.pass(6000);

      expect(watch.open().sort()).toEqual(['1 disk full', '1 just before']);
    });
  });

  it('hears a writer that still holds the renamed file', async () => {
    const watch = await withPast();
    fs.renameSync(watch.path(), watch.path('logs/app.log.1'));
    await watch.pass(5000);
    await watch.log('ERROR late\n', 'logs/app.log.1');

    expect(watch.open()).toEqual(['1 late']);
  });

  it('does not take a copy that is under way for news', async () => {
    const watch = await withPast({ project: { logPatterns: ['logs/*'] } });
    watch.write(OLD.slice(0, 500), 'logs/app.log.1');
    await watch.pass(4000);
    watch.write(OLD.slice(500), 'logs/app.log.1');
    await watch.pass(4000);

    expect(watch.open()).toEqual([]);
  });

  it.each([
    ['shorter', 'ERROR disk full\n'],
    ['longer', `ERROR disk full\n${'INFO other\n'.repeat(200)}`],
  ])('reads a truncated file from its top when it is now %s', async (_name, text) => {
    const watch = await withPast();
    fs.writeFileSync(watch.path(), text);
    await watch.pass();

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('reads a file that was deleted and made again, even with the same words', async () => {
    const watch = await createWatch({ logs: { 'logs/app.log': 'ERROR disk full\n' } });
    fs.rmSync(watch.path());
    await watch.pass();
    await watch.log('ERROR disk full\n');

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('reads new files from their top, in folders that did not exist', async () => {
    const watch = await createWatch({ logs: {}, project: { logPatterns: ['logs/**/*.log'] } });
    await watch.log('ERROR disk full\n', 'logs/2030/01/app.log');

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('follows every match, not only the newest', async () => {
    const logs = Object.fromEntries(Array.from({ length: 70 }, (_, n) => [`logs/${n}.log`, '']));
    const watch = await createWatch({ logs });
    for (const name of Object.keys(logs)) watch.write('ERROR disk full\n', name);
    await watch.pass(35_000);

    expect(watch.open()).toEqual(['70 disk full']);
  });

  it('does not replay a folder that went away and came back', async () => {
    const watch = await withPast();
    fs.renameSync(watch.path('logs'), watch.path('away'));
    await watch.pass();
    fs.renameSync(watch.path('away'), watch.path('logs'));
    await watch.pass();
    await watch.log('ERROR disk full\n');

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('starts a pattern that is added later at its end', async () => {
    const watch = await createWatch({ logs: { 'logs/app.log': '', 'worker.out': OLD } });
    watch.jeeves.services.projects.update('api', {
      logPatterns: [{ pattern: '*.out', format: 'plain' }],
    });
    await watch.pass();
    await watch.log('ERROR disk full\n', 'worker.out');

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('follows a log outside the project', async () => {
    const elsewhere = temporaryFolder({ 'app.log': OLD });
    const watch = await createWatch({ project: { logPatterns: [`${elsewhere}/*.log`] } });
    writeFiles(elsewhere, { 'app.log': `${OLD}ERROR disk full\n` });
    await watch.pass();

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it.each(SAVED_FORMS)('reads a log saved with %s', async (_name, save) => {
    const watch = await createWatch();
    await watch.log(save('INFO fine\nERROR café closed\n'), 'logs/other.log');

    expect(watch.open()).toEqual(['1 café closed']);
  });

  it('passes over binary and secret files', async () => {
    const watch = await createWatch({ project: { logPatterns: ['logs/*'] } });
    watch.write(Buffer.concat([PICTURE, Buffer.from('\nERROR packed\n')]), 'logs/app.log.2.gz');
    watch.write('ERROR hidden\n', 'logs/server.key');
    await watch.log('ERROR disk full\n');

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('joins a line and a stack trace that arrive in pieces', async () => {
    const watch = await createWatch();
    for (const piece of [
      'TypeErr',
      'or: x is null\n',
      '    at a (a.js:1)\n',
      '    at b (b.js:2)\n',
    ]) {
      watch.write(piece);
      await watch.pass(1000);
    }
    await watch.pass();

    expect(watch.open()).toEqual(['1 TypeError: x is null · a (a.js:1)']);
    expect(watch.messages()[0]).toContain('at b (b.js:2)');
  });

  it('keeps up with a log that is never still', async () => {
    const watch = await createWatch();
    for (const line of ['INFO a\n', 'INFO b\n', 'ERROR disk full\n', 'INFO c\n']) {
      watch.write(line);
      await watch.pass(1000);
    }

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('gets past a line of 9 MB', async () => {
    const watch = await createWatch();
    watch.write(`INFO ${'x'.repeat(9_000_000)}\nERROR disk full\n`);
    await watch.pass(6000);

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('dates what it finds after downtime by the log', async () => {
    const watch = await createWatch();
    await watch.whileDown(() => {
      watch.jeeves.clock.jump(90 * MINUTE);
      watch.write('2030-01-07T09:20:00Z ERROR disk full\n');
    });
    await watch.pass();

    expect(watch.messages()).toEqual([expect.stringContaining('Began 7 Jan, 09:20')]);
  });

  it('loses and repeats nothing when the database refuses a write', async () => {
    const watch = await createWatch();
    const { database } = watch.jeeves.services;
    database.run(
      `CREATE TRIGGER refuse BEFORE INSERT ON known_events BEGIN SELECT RAISE(ABORT, 'no'); END`,
    );
    await watch.log('ERROR disk full\n');
    expect(watch.jeeves.services.incidents.open()).toEqual([]);

    database.run('DROP TRIGGER refuse');
    await watch.pass(8000);
    expect(watch.open()).toEqual(['1 disk full']);
  });
});

describe('following commands', () => {
  const following = (command: string) =>
    withPast({ project: { logPatterns: [], logCommands: [command] } });

  it.each(['cat logs/app.log', 'tail -n 5 logs/app.log'])(
    'counts only what is new in %s',
    async (command) => {
      const watch = await following(command);
      await watch.log('ERROR job 1 died\nERROR job 2 died\n');
      await watch.pass(6000);
      await watch.whileDown(() => watch.write('ERROR job 3 died\n'));
      await watch.pass();

      expect(watch.open()).toEqual(['3 job … died']);
    },
  );

  it('counts identical lines in output that only grows', async () => {
    const watch = await following('cat logs/app.log');
    await watch.log('ERROR again\n'.repeat(30));
    await watch.log('ERROR again\n'.repeat(30));

    expect(watch.open()).toEqual(['60 again']);
  });

  it('asks a container for more when a burst outruns the usual tail', async () => {
    const bin = temporaryFolder({ docker: '#!/bin/sh\ntail -n "$4" logs/app.log\n' });
    fs.chmodSync(`${bin}/docker`, 0o755);
    const watch = await withPast({
      project: { logPatterns: [], logCommands: [{ container: 'web' }] },
      env: { PATH: `${bin}:${process.env.PATH}` },
    });
    await watch.log(Array.from({ length: 700 }, (_, n) => `ERROR job ${n} died\n`).join(''));

    expect(watch.open()).toEqual(['700 job … died']);
    expect(watch.messages()[0]).toContain('container:web');
  });

  it('starts no process for a quiet container until it prints, and leaves none behind', async () => {
    const docker = [
      '#!/bin/sh',
      'cd "$(dirname "$0")"',
      'if [ "$5" = --follow ]; then echo $$ > pid; exec tail -n 0 -f app.log; fi',
      'echo >> runs; tail -n "$4" app.log',
    ];
    const bin = temporaryFolder({ docker: docker.join('\n'), 'app.log': OLD });
    fs.chmodSync(`${bin}/docker`, 0o755);
    const watch = await withPast({
      project: { logPatterns: [], logCommands: [{ container: 'web' }] },
      env: { PATH: `${bin}:${process.env.PATH}` },
    });
    async function runsIn(ms: number) {
      const before = fs.statSync(`${bin}/runs`).size;
      await watch.pass(ms);
      return fs.statSync(`${bin}/runs`).size - before;
    }
    const patiently = { timeout: 30_000, interval: 500 };

    await expect.poll(() => runsIn(4000), patiently).toBe(0);
    expect(await runsIn(MINUTE)).toBe(0);
    fs.appendFileSync(`${bin}/app.log`, 'ERROR disk full\n');
    await expect.poll(() => runsIn(1000), patiently).toBe(1);
    expect(watch.open()).toEqual(['1 disk full']);

    const pid = fs.readFileSync(`${bin}/pid`, 'utf8').trim();
    await watch.jeeves.ask('/unwatch api');
    await watch.pass();
    await expect.poll(() => fs.existsSync(`/proc/${pid}`), patiently).toBe(false);
  });

  it('says when a command keeps failing, and when it works again', async () => {
    const watch = await following('cat logs/app.log');
    fs.renameSync(watch.path(), watch.path('away'));
    await watch.pass(45_000);
    expect(watch.messages()).toEqual([expect.stringMatching(/cannot be read[^]*No such file/)]);

    fs.renameSync(watch.path('away'), watch.path());
    await watch.pass(50_000);
    expect(watch.messages().at(-1)).toContain('has recovered');
    expect(watch.open()).toEqual([]);
  });
});
