import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { runSuites } from '../../../bot/selftest/pool.ts';
import { HOUR } from '../../../habitat/core/base/clock.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { temporaryFolder } from '../../support/folders.ts';

/** Suites that behave as they are named. `slow` can end only while `quick` runs beside it. */
const ENTRY = `
  const fs = require('node:fs');
  process.once('message', async ({ name }) => {
    const send = (message) => new Promise((resolve) => process.send(message, resolve));
    const detail = [process.pid, process.cwd(), process.env.HOME].join(' ');
    if (name !== 'empty') await send({ result: { suite: name, name: 'first', status: 'pass', detail } });
    fs.writeFileSync('../' + name + '.begun', '');

    if (name === 'crash') throw new Error('It blew up');
    if (name === 'hang') return setInterval(() => {}, 1000);
    while (name === 'slow' && !fs.existsSync('../last.begun')) await new Promise((go) => setTimeout(go, 10));
    await send({ finished: true });
    process.exit();
  });
`;

function start(names, jobs = 2) {
  const root = temporaryFolder({ 'entry.cjs': ENTRY });
  const [clock, stop, heard] = [new FakeClock(), new AbortController(), []];
  const plans = names.map((name) => ({ name, folder: join(root, name) }));

  const ended = runSuites(plans, {
    entry: join(root, 'entry.cjs'),
    env: {},
    jobs,
    clock,
    signal: stop.signal,
    onSuite: ({ results }) => heard.push(...results),
  }).then(() => heard);
  const begun = (name) => vi.waitUntil(() => existsSync(join(root, `${name}.begun`)), 30_000);
  return { root, clock, stop, ended, begun };
}

describe('the pool of suites', () => {
  it('runs them side by side in processes and homes of their own, and reports in order', async () => {
    const { root, ended } = start(['slow', 'quick', 'last']);
    const results = await ended;

    expect(results.map(({ suite }) => suite)).toEqual(['slow', 'quick', 'last']);
    expect(new Set(results.map(({ detail }) => detail.split(' ')[0])).size).toBe(3);
    expect(results[0].detail).toContain(`${root}/slow ${root}/slow`);
  });

  it('keeps the results of a suite that crashes, adds a failure, and goes on', async () => {
    expect(await start(['crash', 'quick'], 1).ended).toMatchObject([
      { suite: 'crash', status: 'pass' },
      { suite: 'crash', status: 'fail', detail: expect.stringContaining('It blew up') },
      { suite: 'quick', status: 'pass' },
    ]);
  });

  it('fails a suite that makes no check', async () => {
    expect(await start(['empty']).ended).toMatchObject([{ status: 'fail' }]);
  });

  it('kills and fails a suite that does not end', async () => {
    const { clock, ended, begun } = start(['hang']);
    await begun('hang');
    await clock.advance(HOUR);

    expect((await ended).at(-1)).toMatchObject({
      status: 'fail',
      detail: expect.stringContaining('20 min'),
    });
  });

  it('passes no suite that an interruption cut short, or kept from starting', async () => {
    const { clock, stop, ended, begun } = start(['hang', 'quick'], 1);
    await begun('hang');
    stop.abort();
    await clock.advance(HOUR);

    expect((await ended).filter(({ status }) => status === 'fail')).toMatchObject([
      { suite: 'hang', detail: 'The run was interrupted.' },
      { suite: 'quick' },
    ]);
  });
});
