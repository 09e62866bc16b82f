import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { DAY, MINUTE } from '../../../habitat/core/base/clock.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { PICTURE } from '../../support/saved-forms.ts';
import { createWatch } from './support.ts';

const MB = 1024 * 1024;
const OLD = `ERROR long ago\n${'INFO fine\n'.repeat(100)}`;
const withPast = (more = {}) => createWatch({ logs: { 'logs/app.log': OLD }, ...more });
const routine = (bytes: number) => `INFO ${'x'.repeat(1018)}\n`.repeat(bytes / 1024);

function logrotate(watch, directives: string) {
  const rules = `${watch.path()} {\n${`rotate 5,${directives}`.replaceAll(',', '\n')}\n}\n`;
  const folder = temporaryFolder({ rules });
  execFileSync('logrotate', ['--force', '--state', join(folder, 'state'), join(folder, 'rules')], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
}

describe.each(['logs/*.log', 'logs/*'])('under logrotate, with the pattern %s', (pattern) => {
  const project = { logPatterns: [pattern] };

  describe.each([
    'create,compress',
    'copytruncate,compress',
    'create,compress,delaycompress',
    'copytruncate,compress,delaycompress',
  ])('%s', (directives) => {
    it('counts each error once, also in a log that was empty when last seen', async () => {
      const watch = await withPast({ project });
      for (let round = 1; round <= 4; round++) {
        if (round === 3) await watch.log(`ERROR job 30 died\n`);
        watch.write(`ERROR job ${round} died\n`);
        logrotate(watch, directives);
        await watch.pass(4000);
        expect(watch.open()).toEqual([`${round < 3 ? round : round + 1} job … died`]);
      }
    });

    it('reads every copy that was made while Jeeves was down', async () => {
      const watch = await withPast({ project });
      await watch.whileDown(() => {
        for (let round = 1; round <= 3; round++) {
          watch.write(`ERROR job ${round} died\n`);
          logrotate(watch, directives);
        }
        watch.write('ERROR job 4 died\n');
      });
      await watch.pass(5000);

      expect(watch.open()).toEqual(['4 job … died']);
    });
  });
});

describe('a rotation', () => {
  it('does not lose an error that was being held back', async () => {
    const watch = await withPast();
    watch.write('ERROR disk full\n');
    await watch.pass(1000);
    fs.truncateSync(watch.path());
    await watch.pass();

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('does not replay the days before when an old dated log is deleted', async () => {
    const logs = {
      'logs/app-2030-01-05.log': OLD,
      'logs/app-2030-01-06.log.gz': gzipSync('ERROR yesterday\n'),
      'logs/app-2030-01-07.log': OLD,
    };
    const watch = await createWatch({ logs });
    fs.rmSync(watch.path('logs/app-2030-01-05.log'));
    await watch.pass(4000);

    expect(watch.open()).toEqual([]);
  });

  it('says so when the copy is packed in a way that cannot be read', async () => {
    const watch = await withPast();
    watch.write(PICTURE, 'logs/app.log.1.xz');
    fs.truncateSync(watch.path());
    await watch.pass(25_000);

    expect(watch.messages()).toEqual([expect.stringMatching(/was not read[^]*gzip or zstd/)]);
  });

  it('follows a program that is never told of it', async () => {
    const watch = await withPast();
    logrotate(watch, 'create');
    await watch.pass(3000);
    await watch.skip(60 * MINUTE);
    await watch.log('ERROR disk full\n', 'logs/app.log.1');

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('passes over the hole that a program leaves when it does not append', async () => {
    const watch = await withPast();
    fs.truncateSync(watch.path());
    fs.truncateSync(watch.path(), 2048 * MB);
    await watch.log('ERROR disk full\n');

    expect(watch.open()).toEqual(['1 disk full']);
  });
});

describe('odd bytes', () => {
  it.each([
    ['one NUL', 'INFO a\0b\n'],
    ['the junk of a crash', PICTURE],
  ])('reads a log that begins with %s', async (_name, start) => {
    const watch = await createWatch({ logs: { 'logs/app.log': start } });
    await watch.log('\nERROR disk\0 full\n');

    expect(watch.open()).toEqual(['1 disk full']);
    expect(await watch.jeeves.ask('/errors api')).toContain('disk full');
    expect(await watch.jeeves.ask('/logs api 5 disk')).toContain('ERROR disk full');
  });

  it.each([300_000, 5_000_000])('tells a JSON error of %i bytes once', async (size) => {
    const watch = await createWatch();
    const line = `${JSON.stringify({ body: { blob: 'ab '.repeat(size / 3) }, level: 50, msg: 'upload broke' })}\n`;
    watch.write(line.slice(0, 100_000));
    await watch.pass(4000);
    await watch.log(line.slice(100_000));

    expect(watch.open()).toEqual(['1 upload broke']);
    expect(await watch.jeeves.ask('/errors api')).toContain('upload broke');
  });
});

describe.each([
  ['a file', {}],
  ['a command', { logPatterns: [], logCommands: ['cat logs/app.log'] }],
])('a trace that reaches %s in two writes', (_name, project) => {
  const PYTHON = [
    'ERROR request failed\nTraceback (most recent call last):\n  File "/app/web.py", line 3, in view\n',
    '    pay()\n  File "/app/pay.py", line 9, in pay\n    cart["id"]\nKeyError: \'id\'\n',
  ];
  const JAVA = [
    'java.lang.IllegalStateException: no cart\n\tat shop.Pay.run(Pay.java:3)\n',
    '\tat shop.Web.serve(Web.java:9)\n\tat shop.Main.main(Main.java:2)\nERROR disk full\n',
  ];

  async function written([first, second]: string[], pauseMs: number) {
    const watch = await createWatch({ project });
    watch.write(first);
    await watch.pass(pauseMs);
    await watch.log(second);
    return watch.open();
  }

  it('is one error, with its exception', async () => {
    expect(await written(PYTHON, 4000)).toEqual([expect.stringMatching(/^1 KeyError.*pay\.py/)]);
  });

  it('is one error when the first half looked whole, and hides no other', async () => {
    expect(await written(JAVA, 4000)).toEqual([
      expect.stringMatching(/^1 IllegalStateException/),
      '1 disk full',
    ]);
  });

  it('is told all the same if the rest never comes', async () => {
    expect(await written([PYTHON[0], ''], 12_000)).toHaveLength(1);
  });
});

describe('logs that are not there', () => {
  it('says that the folder has moved, and goes on where it was when it is back', async () => {
    const watch = await withPast();
    const [folder, away] = [watch.path('.'), join(temporaryFolder(), 'away')];
    fs.renameSync(folder, away);
    await watch.pass(45_000);

    expect(watch.messages()).toEqual([expect.stringContaining("The project's folder is gone")]);
    for (const command of ['errors', 'logs', 'watch', 'status']) {
      expect(await watch.jeeves.ask(`/${command} api`)).toMatch(/is (gone|missing)/);
    }

    await watch.skip(2 * DAY);
    fs.appendFileSync(join(away, 'logs/app.log'), 'ERROR disk full\n');
    fs.renameSync(away, folder);
    await watch.pass(35_000);
    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('misses nothing when it is told where the folder went', async () => {
    const watch = await withPast();
    const away = join(temporaryFolder(), 'away');
    fs.renameSync(watch.path('.'), away);
    await watch.pass();
    fs.appendFileSync(join(away, 'logs/app.log'), 'ERROR disk full\n');
    watch.jeeves.services.projects.update('api', { projectPath: away });
    await watch.pass(4000);

    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('says that a pattern matches nothing, wherever it is asked', async () => {
    const watch = await createWatch({ project: { logPatterns: ['logs/*.log', 'log/*.txt'] } });
    await watch.pass(15_000);

    expect(watch.messages()).toEqual([expect.stringContaining('No file matches log/')]);
    for (const command of ['/watch api', '/status api', '/status', '/errors api', '/logs api']) {
      expect(await watch.jeeves.ask(command)).toMatch(/No (log )?file.* log\//);
    }
    expect(await watch.jeeves.ask('/errors api')).toContain('in the part that I read');

    await watch.log('ERROR disk full\n', 'log/a.txt');
    await watch.pass(30_000);
    expect(watch.open()).toEqual(['1 disk full']);
  });

  it('does not call a pattern recovered because the whole folder has gone', async () => {
    const watch = await createWatch({ project: { logPatterns: ['log/*.txt'] } });
    await watch.pass(15_000);
    fs.renameSync(watch.path('.'), join(temporaryFolder(), 'away'));
    await watch.pass(45_000);

    expect(watch.open()).toEqual(['1 A log cannot be read', "1 The project's folder is gone"]);
  });

  it('names a log that it may not follow, beside those that it does', async () => {
    const watch = await createWatch();
    fs.symlinkSync(join(temporaryFolder({ a: '' }), 'a'), watch.path('logs/linked.log'));
    await watch.pass(45_000);

    expect(watch.messages()).toEqual([expect.stringMatching(/cannot be read[^]*linked\.log/)]);
  });
});

describe('a backlog', () => {
  it('comes after the live error, and is then read whole', async () => {
    const watch = await createWatch();
    const trace = 'TypeError: x is null\n    at a (/app/a.js:1:1)\n    at b (/app/b.js:2:2)\n';
    const heavy = trace + `    at c (/app/${'c'.repeat(400)}.js:3:3)\n`.repeat(20);
    await watch.whileDown(() => {
      watch.write(`ERROR first of all\n${routine(15 * MB)}${heavy.repeat(600)}${routine(3 * MB)}`);
      watch.write('ERROR disk full\nINFO on we go\n');
    });
    await watch.pass();

    expect(watch.open()).toEqual([
      '1 disk full',
      expect.stringMatching(/^600 TypeError/),
      '1 first of all',
    ]);
  });

  it('is taken up again after a restart, in the copy that a rotation made', async () => {
    const watch = await createWatch();
    await watch.whileDown(() => watch.write(`ERROR first of all\n${routine(40 * MB)}`));
    expect(watch.open()).toEqual([]);
    await watch.whileDown(() => logrotate(watch, 'copytruncate'));
    await watch.pass(3000);

    expect(watch.open()).toEqual(['1 first of all']);
  });

  it('gets a card when it is deleted unread', async () => {
    const watch = await createWatch();
    await watch.whileDown(() => watch.write(routine(40 * MB)));
    fs.truncateSync(watch.path());
    await watch.pass();

    expect(watch.messages()).toEqual([expect.stringMatching(/not read[^]*before I had read/)]);
  });

  it('gets a card when it is too long to read', async () => {
    const watch = await createWatch();
    await watch.whileDown(() => {
      fs.truncateSync(watch.path(), 1524 * MB);
      watch.write(`${routine(3 * MB)}ERROR disk full\n`);
    });
    await watch.pass(1000);

    expect(watch.open().sort()).toEqual(['1 Part of a log was not read', '1 disk full']);
    expect(watch.messages().join()).toMatch(/left out the oldest 50\d MB/);
  });

  it('gets a card when a command has scrolled past it', async () => {
    const project = { logPatterns: [], logCommands: ['tail -n 5 logs/app.log'] };
    const watch = await withPast({ project });
    await watch.log(`ERROR disk full\n${'INFO busy\n'.repeat(9)}`);

    expect(watch.messages()).toEqual([expect.stringMatching(/not read[^]*than the 5 lines/)]);
  });
});
