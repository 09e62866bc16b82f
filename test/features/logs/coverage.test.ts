import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync, zstdCompressSync } from 'node:zlib';
import * as fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { DAY, HOUR } from '../../../habitat/core/base/clock.ts';
import { logOfOutput } from '../../../habitat/features/logs/log.ts';
import { narrow } from '../../../habitat/features/logs/narrowing.ts';
import { seriesOf } from '../../../habitat/features/logs/series.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { createJeeves } from '../../support/habitat.ts';

const NOW = Date.parse('2030-01-07T09:00:00Z');

/** Each file is its content, and how long ago it was written. */
async function withLogs(files, project = {}) {
  const entries = Object.entries<[string | Buffer, number]>(files);
  const folder = temporaryFolder(Object.fromEntries(entries.map(([name, [text]]) => [name, text])));
  for (const [name, [, age]] of entries) utimesSync(join(folder, name), 0, new Date(NOW - age));
  const entry = { id: 'api', projectPath: folder, logPatterns: ['logs/*.log'], ...project };
  return createJeeves({ config: { timezone: 'Asia/Tokyo', agents: [entry] } });
}

const refused = (day: string) => `${day}T08:00:00Z ERROR order 7 refused\n`;
const SHOP = {
  'logs/access.log': ['GET /health 200\n', 0],
  'logs/error.log': [refused('2030-01-07').repeat(50), HOUR],
  'logs/error.log.1': [refused('2030-01-06'), DAY],
  'logs/error.log.2.gz': [gzipSync(refused('2030-01-05')), 2 * DAY],
  'logs/error.log.3.zst': [zstdCompressSync(refused('2030-01-04')), 3 * DAY],
  'logs/error.log.9.gz': [gzipSync(refused('2029-12-01')), 37 * DAY],
};

it.each([
  'app.log.1',
  'app.log.12.gz',
  'app.log-20300107.gz',
  'app.log-20300107-1893456000',
  'app.log.2030-01-07_12',
  'app.1.log',
  'app20300107.log',
  'app-2030-01-07.0.log.gz',
  'app-2030-01-07T12-00-00.000.log',
  'app__2030-01-07_00-00-00.log.gz',
])('knows %s for a copy of app.log', (name) => {
  expect(seriesOf(`v1.2/${name}`)).toBe('v1.2/app.log');
});

describe('which files are read', () => {
  it('counts the errors of every log and its late copies, and names the rest', async () => {
    const jeeves = await withLogs(SHOP);
    const text = await jeeves.ask('/errors api');

    expect(text).toMatch(/1 kind of error\n\n\*\*53 ×/);
    expect(text).toContain('Not read: logs/error.log.9.gz.');
    expect((await jeeves.tap('Last 90 days'))[0].text).toContain('**54 ×');
    expect((await jeeves.tool('agent_digest', { agentId: 'api' })).groups).toMatchObject([
      { file: 'logs/error.log', lastLine: 50, firstFile: 'logs/error.log.3.zst', firstLine: 1 },
    ]);
  });

  it('finds the copies of a log that has not been made again', async () => {
    const files = { 'app.log.1.gz': [gzipSync('ERROR disk full\n'), 0] };
    const jeeves = await withLogs(files, { logPatterns: ['app.log'] });

    expect(await jeeves.ask('/errors api')).toContain('disk full');
  });

  it('searches on into the copies until it has enough lines', async () => {
    const jeeves = await withLogs(SHOP);
    const { logs } = await jeeves.tool('agent_logs', {
      agentId: 'api',
      filter: 'refused',
      tail: 52,
    });

    expect(logs.map(({ file, lines }) => `${file} ${lines.length}`)).toEqual([
      'logs/error.log 50',
      'logs/error.log.1 1',
      'logs/error.log.2.gz 1',
      'logs/access.log 0',
    ]);
  });

  it('names the other logs under a plain tail, each a tap away', async () => {
    const jeeves = await withLogs({ ...SHOP, 'notes.txt': ['private\n', 0] });

    expect(await jeeves.ask('/logs api')).toMatch(/health 200[^]*Not read: logs\/error.log\./);
    expect((await jeeves.tap('error.log'))[0].text).toContain('order 7 refused');
    expect(await jeeves.ask('/logs api file=notes.txt')).toContain('not among the logs');
  });

  it('names a copy that it cannot unpack', async () => {
    const jeeves = await withLogs({
      'logs/app.log': ['', 0],
      'logs/app.log.1.gz': [gzipSync(refused('2030-01-06')).subarray(0, 20), HOUR],
      'logs/app.log.2.xz': ['packed', DAY],
    });

    expect(await jeeves.ask('/errors api')).toMatch(/1.gz is damaged[^]*2.xz cannot be unpacked/);
  });

  it('says that the folder is gone, and not that there are no errors', async () => {
    const jeeves = await withLogs({}, { projectPath: join(temporaryFolder(), 'moved') });

    expect(await jeeves.ask('/errors api')).toContain('The folder of api is gone');
  });
});

describe('a period', () => {
  it.each([
    ['/errors api since 2h', '**50 ×'],
    ['/errors api yesterday', '**51 ×'],
    ['/errors api warn since 5 Jan until yesterday.', '**2 ×'],
    ['/errors api since 17:30', 'no error found in the part that I read since 17:30'],
    ['/errors api since 17:30', 'I found no times in logs/access.log'],
    ['/errors api since soon', 'is not a time'],
    ['/logs api order since saturday until saturday', '2030-01-05T08:00:00Z'],
    ['/logs api 1 until 2029-12-02', '2029-12-01T08:00:00Z'],
    ['/logs api waiting until ready', 'no line with “waiting until ready”'],
  ])('%s answers with %s', async (command, expected) => {
    expect(await (await withLogs(SHOP)).ask(command)).toContain(expected);
  });

  it('holds a UTC time with no zone, when Jeeves runs in Tokyo', async () => {
    vi.stubEnv('TZ', 'Asia/Tokyo');
    onTestFinished(() => void vi.unstubAllEnvs());
    const jeeves = await withLogs({ 'logs/app.log': ['2030-01-07 08:00:00 ERROR gone\n', HOUR] });

    expect(await jeeves.ask('/errors api since 2h')).toContain('last 60 min ago');
  });

  it('is taken by both tools', async () => {
    const jeeves = await withLogs(SHOP);
    const input = { agentId: 'api', pattern: 'logs/error.log', since: '3d', until: '1d' };

    expect((await jeeves.tool('agent_digest', input)).groups).toMatchObject([{ count: 2 }]);
    expect(
      (await jeeves.tool('agent_logs', input)).logs.flatMap(({ lines }) => lines),
    ).toHaveLength(2);
  });

  it('holds just the events that reading every line would give', async () => {
    const events = fc.array(fc.nat(300), { minLength: 50, maxLength: 300, size: 'max' });
    await fc.assert(
      fc.asyncProperty(events, fc.nat(300), fc.nat(100), async (traces, from, count) => {
        const all = traces.map(
          (frames, at) =>
            `${new Date(NOW + at * 1000).toISOString()} ERROR é\n${'  at a (a.js:1)\n'.repeat(frames)}`,
        );
        const log = logOfOutput('log', 'plain', { text: all.join(''), cut: false });
        const part = await narrow(
          log,
          { since: NOW + from * 1000, until: NOW + (from + count) * 1000 },
          NOW + DAY,
        );
        expect(String(await part.read(0, part.size))).toBe(
          all.slice(from, from + count + 1).join(''),
        );
      }),
      { numRuns: 8 },
    );
  });
});
