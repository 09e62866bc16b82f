import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { DAY, formatDuration, sleep, systemClock } from '../../../habitat/core/base/clock.ts';
import { KeyedQueue, tryLock, waitForLock } from '../../../habitat/core/base/locks.ts';
import { PACKAGE_ROOT } from '../../../habitat/core/base/paths.ts';
import { runProcess } from '../../../habitat/core/base/processes.ts';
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
    const running = shell('sleep 600', { signal: stop.signal });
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
  });
});
