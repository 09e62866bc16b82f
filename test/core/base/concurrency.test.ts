import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, it } from 'vitest';
import {
  DAY,
  formatDuration,
  HOUR,
  MINUTE,
  parseDuration,
  SECOND,
  sleep,
  systemClock,
} from '../../../habitat/core/base/clock.ts';
import { withDeadline } from '../../../habitat/core/base/deadline.ts';
import { KeyedQueue, tryLock, waitForLock } from '../../../habitat/core/base/locks.ts';
import { PACKAGE_ROOT } from '../../../habitat/core/base/paths.ts';
import { findProgram, runProcess } from '../../../habitat/core/base/processes.ts';
import { Repeater } from '../../../habitat/core/base/repeater.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { startProcess } from '../../support/program.ts';

const env = { PATH: process.env.PATH };
const shell = (command, options = {}) =>
  runProcess('/bin/sh', ['-c', command], { env, ...options });

describe('time', () => {
  it('ends a sleep when it is aborted', async () => {
    const stop = new AbortController();
    const sleeping = sleep(new FakeClock(), DAY, stop.signal);
    stop.abort(new Error('Stopped'));
    await expect(sleeping).rejects.toThrow('Stopped');
  });

  it('does not fire at once a timer that is longer than Node allows', async () => {
    let fired = false;
    const cancel = systemClock.after(40 * DAY, () => (fired = true));
    await sleep(systemClock, 10);
    cancel();
    expect(fired).toBe(false);
  });

  it('words a span', () => {
    const spans = [-5, 45_000, 600_000, 3 * 3_600_000, 2 * DAY].map(formatDuration);
    expect(spans).toEqual(['0 s', '45 s', '10 min', '3 h', '2 days']);
  });
});

describe('a duration', () => {
  it.each([
    ['90s', 90 * SECOND],
    ['30m', 30 * MINUTE],
    ['30M', 30 * MINUTE],
    ['5 Mins', 5 * MINUTE],
    [' 1.5H ', 90 * MINUTE],
    ['7 days', 7 * DAY],
    ['1h30m', 90 * MINUTE],
    ['1H5M', 65 * MINUTE],
    ['2 hrs', 2 * HOUR],
    ['1 week', 7 * DAY],
    ['2\u00a0hours', 2 * HOUR],
    ['1 day, 2 hours and 5 min', 26 * HOUR + 5 * MINUTE],
  ])('reads "%s"', (text, ms) => {
    expect(parseDuration(text)).toBe(ms);
  });

  const unclear = [
    '',
    '30',
    '1h30',
    '1M',
    '6 M',
    '2 months',
    '1y',
    '500ms',
    '0m',
    '-5m',
    '1h -5m',
    '1,5h',
    '1 000 s',
    '1:30',
    '1e3s',
    '2-3h',
    'about 2h',
    '2h ago',
    '5 hamsters',
    'and',
  ];
  it.each(unclear)('is refused, not guessed, for "%s"', (text) => {
    expect(parseDuration(text)).toBeUndefined();
  });
});

describe('a deadline', () => {
  it('ends work that ignores its signal, in the words that it was given', async () => {
    const clock = new FakeClock();
    const limit = { clock, ms: SECOND, message: 'Too slow.' };
    const outcome = withDeadline(limit, () => new Promise(() => {})).catch((error) => error);
    await clock.advance(SECOND);
    expect(await outcome).toMatchObject({ code: 'TIMEOUT', message: 'Too slow.' });
  });

  it('counts afresh from each restart', async () => {
    const clock = new FakeClock();
    const outcome = withDeadline({ clock, ms: 3 * SECOND }, async (_signal, restart) => {
      await sleep(clock, 2 * SECOND);
      restart();
      await sleep(clock, 2 * SECOND);
      return 'done';
    });
    await clock.advance(4 * SECOND);
    expect(await outcome).toBe('done');
  });
});

describe('a repeater', () => {
  it('goes on past a round that throws, and a date that steps back', async () => {
    const clock = new FakeClock();
    const logged = [];
    const logger = { error: (message) => logged.push(message) };
    let rounds = 0;
    const round = () => {
      if (++rounds === 1) throw new Error('Failed');
      return MINUTE;
    };
    new Repeater({ clock, logger }, 'Counting', round, SECOND).start();

    await clock.advance(SECOND);
    clock.shiftDate(-HOUR);
    await clock.advance(MINUTE);
    expect([rounds, logged]).toEqual([3, ['Counting failed']]);
  });

  it('runs one round at a time, and one more when it was woken meanwhile', async () => {
    const clock = new FakeClock();
    const first = Promise.withResolvers();
    let rounds = 0;
    const repeater = new Repeater({ clock }, 'Counting', () =>
      ++rounds > 1 ? DAY : first.promise,
    );
    repeater.start();
    await clock.advance(1);
    repeater.start();
    repeater.wake();
    await clock.advance(MINUTE);
    expect(rounds).toBe(1);

    first.resolve(DAY);
    await sleep(systemClock, 1);
    await clock.advance(1);
    expect(rounds).toBe(2);
  });
});

describe('a lock', () => {
  it('is held against another process, and ends when that one is killed', async () => {
    const path = join(temporaryFolder(), 'locks/bot.lock');
    const script = `
      import { tryLock } from './habitat/core/base/locks.ts';
      globalThis.release = tryLock(process.argv[1]);
      console.log('held');
      process.stdin.resume();`;
    const holder = startProcess(process.execPath, ['-e', script, path], { env, cwd: PACKAGE_ROOT });
    await holder.waitFor(/held/);
    expect(tryLock(path)).toBeUndefined();

    await holder.stop('SIGKILL');
    const release = tryLock(path);
    expect(release).toBeDefined();
    release();
  });

  it('goes to one who waits, once it is released', async () => {
    const clock = new FakeClock();
    const path = join(temporaryFolder(), 'a.lock');
    const release = tryLock(path);
    let releaseNext;
    void waitForLock(path, clock).then((next) => (releaseNext = next));

    clock.shiftDate(-HOUR);
    await clock.advance(500);
    expect(releaseNext).toBeUndefined();
    release();
    await clock.advance(500);
    expect(tryLock(path)).toBeUndefined();
    releaseNext();
  });
});

describe('a keyed queue', () => {
  it('keeps order within a key, past a failure and an abort, and holds up no other key', async () => {
    const queue = new KeyedQueue();
    const first = Promise.withResolvers();
    const stop = new AbortController();
    const ran = [];

    const results = Promise.allSettled([
      queue.run('a', () => first.promise),
      queue.run('a', async () => ran.push('aborted'), stop.signal),
      queue.run('a', async () => ran.push('a')),
    ]);
    stop.abort();
    await queue.run('b', async () => ran.push('b'));
    await sleep(systemClock, 1);
    expect(ran).toEqual(['b']);

    first.reject(new Error('Failed'));
    await results;
    expect(ran).toEqual(['b', 'a']);
  });
});

describe('a process', () => {
  const isRunning = (pid) => existsSync(`/proc/${pid}/cwd`);

  it('reports its output and exit code, with only the environment that it was given', async () => {
    const result = await shell('cat; echo "[$HOME]" >&2; exit 3', { input: 'in' });
    expect(result).toMatchObject({ stdout: 'in', stderr: '[]\n', exitCode: 3, timedOut: false });
  });

  it('keeps the head and the tail of long output', async () => {
    const { stdout, truncated } = await shell('seq 1 100000', { maxOutputBytes: 100 });
    expect(truncated).toBe(true);
    expect(stdout).toMatch(/^1\n2\n.*bytes left out.*\n100000\n$/s);
  });

  it('is ended with its children on a timeout', async () => {
    const result = await shell('sleep 600 & echo $!; wait', { timeoutMs: 1500 });
    expect(result).toMatchObject({ timedOut: true, exitCode: -1 });
    await expect.poll(() => isRunning(Number(result.stdout))).toBe(false);
  });

  it('is ended by an abort', async () => {
    const stop = new AbortController();
    const started = join(temporaryFolder(), 'started');
    const running = shell(`touch ${started}; sleep 600`, { signal: stop.signal });
    await expect.poll(() => existsSync(started)).toBe(true);
    stop.abort(new Error('Stopped'));
    await expect(running).rejects.toThrow('Stopped');
  });

  it('returns although a child in the background holds its pipes', async () => {
    const { stdout, exitCode } = await shell('sleep 600 & echo $!');
    process.kill(Number(stdout));
    expect(exitCode).toBe(0);
  });

  it('says so when the program is missing', async () => {
    await expect(runProcess('no-such-program', [], { env })).rejects.toThrow(/is installed/);
    await expect(shell('true', { cwd: '/no/such/folder' })).rejects.toThrow('folder exists');
  });

  it('may exit without reading its input', async () => {
    expect(await shell('exit 0', { input: 'x'.repeat(1_000_000) })).toMatchObject({ exitCode: 0 });
  });

  it('is found only as an executable file in an absolute folder of the PATH', () => {
    const [plain, folder, real] = [temporaryFolder(), temporaryFolder(), temporaryFolder()];
    writeFileSync(join(plain, 'tool'), '');
    mkdirSync(join(folder, 'tool'));
    writeFileSync(join(real, 'tool'), '', { mode: 0o755 });

    expect(findProgram('tool', { PATH: `${plain}:${folder}:${real}` })).toBe(join(real, 'tool'));
    expect(findProgram('tool', { PATH: relative('.', real) })).toBeUndefined();
  });
});
