import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../habitat/core/base/clock.ts';
import { Database } from '../../../habitat/core/store/database.ts';
import { shapeOf } from '../../../habitat/features/logs/index.ts';
import { MIGRATIONS } from '../../../habitat/migrations.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { createWatch } from '../sources/support.ts';

const NOW = Date.parse('2030-01-07T09:00:00Z');
const THEN = NOW - 5 * MINUTE;

/** Watches `api` on a database of format 1 that holds these incidents, numbered from 11. */
async function upgrade(incidents, { schedule, ...options } = {}) {
  const path = join(temporaryFolder(), 'jeeves.db');
  const database = new Database(path, { migrations: MIGRATIONS.slice(0, 1) });
  const insert = (table, row) => {
    const [names, values] = [Object.keys(row), Object.values(row)];
    const marks = names.map(() => '?').join();
    database.run(`INSERT INTO ${table} (${names.join()}) VALUES (${marks})`, ...values);
  };

  if (schedule) insert('schedules', schedule);
  insert('watches', { project: 'api', started_at: NOW - DAY });
  for (const [index, { patterns = [], details, ...given }] of incidents.entries()) {
    const times = { started_at: THEN, raised_at: THEN, last_seen_at: THEN, shown_at: THEN };
    const usual = { id: 11 + index, project: 'api', kind: 'new', state: 'open', count: 1 };
    const words = { title: patterns[0] ?? '', source: 'logs/app.log', sample: 'A sample' };
    const row = { ...usual, ...words, ...times, muted_until: 0, changed: 0, ...given };
    insert('incidents', { ...row, details: JSON.stringify({ commits: [], ...details }) });

    const rate = { minuteAt: THEN, count: 1, usual: 0, longestGap: 0, calmUntil: NOW + HOUR };
    for (const template of patterns) {
      insert('error_patterns', {
        project: 'api',
        template,
        shapes: JSON.stringify([shapeOf(template).text]),
        rate: JSON.stringify(rate),
        last_seen_at: row.last_seen_at,
        incident: row.id,
      });
    }
  }
  database.close();
  return createWatch({ files: { 'state/jeeves.db': readFileSync(path) }, ...options });
}

const cardsOf = ({ jeeves }) => [...new Set(jeeves.replies.flatMap(({ card }) => card ?? []))];

describe('from format 1', () => {
  it('an open error and a spike count on, and a closed error comes back', async () => {
    const watch = await upgrade([
      { patterns: ['disk full'] },
      { patterns: ['mail refused'], kind: 'spiking', count: 90, details: { usualPerMinute: 4 } },
      { patterns: ['cache gone'], state: 'closed', last_seen_at: NOW - 2 * DAY },
    ]);
    expect(watch.messages()).toEqual([]);
    await watch.log('ERROR disk full\nERROR mail refused\nERROR cache gone\n');

    expect(cardsOf(watch)).toEqual(['incident-11', 'incident-12', 'incident-14']);
    expect(watch.messages()).toEqual([
      expect.stringMatching(/New error.*2 times in logs/s),
      expect.stringMatching(/is spiking.*91 times.*about 4 a minute/s),
      expect.stringContaining('An error is back'),
    ]);
    expect(watch.jeeves.services.incidents.seenSince(13, NOW)).toBe(true);
  });

  it('what was stored unmasked is masked in its card, in the list and for the model', async () => {
    const line = 'login refused password=Tr0ub_4dor';
    const details = { kinds: 2, top: [{ title: line, count: 1 }] };
    const { jeeves } = await upgrade([{ kind: 'summary', title: line, sample: line, details }]);
    jeeves.gemini.script('The password is wrong.');
    for (const command of ['/incidents', '/incidents 11', '/diagnose 11'])
      await jeeves.say(command);

    for (const seen of [jeeves.replies, jeeves.gemini.requests]) {
      expect(JSON.stringify(seen)).toContain('password=[secret]');
      expect(JSON.stringify(seen)).not.toContain('Tr0ub');
    }
  });

  it('a mute for ever goes on, and a timed one ends when it would have', async () => {
    const watch = await upgrade([
      { patterns: ['disk full'], muted_until: Number.MAX_SAFE_INTEGER },
      { patterns: ['mail refused'], muted_until: NOW + HOUR },
    ]);
    await watch.log('ERROR disk full\nERROR mail refused\n');
    expect(watch.messages()).toEqual([]);

    await watch.skip(2 * DAY);
    await watch.log('ERROR disk full\nERROR mail refused\n');
    expect(watch.messages().at(-1)).toMatch(/An error is back.*mail refused/s);
    expect(cardsOf(watch)).not.toContain('incident-11');
  });

  it('a summary keeps its kinds, and counts on', async () => {
    const top = [
      { template: 'order <*> lost', count: 7 },
      { template: 'disk full', count: 2 },
    ];
    const watch = await upgrade([
      {
        patterns: ['order <*> lost', 'disk full'],
        kind: 'storm',
        title: '6 different errors',
        count: 13,
        details: { patterns: 6, top, grewAt: THEN },
      },
    ]);
    await watch.log('ERROR disk full\n');

    expect(cardsOf(watch)).toEqual(['incident-11']);
    expect(watch.messages()[0]).toMatch(
      /6 different errors.*7 × `order … lost`\n3 × `disk full`\n…and 4 others.*14 times/s,
    );
  });

  it('an outage that flaps has to stay well for five minutes', async () => {
    const source = 'http://app.invalid/health';
    const watch = await upgrade(
      [{ kind: 'health', title: 'The health check fails', source, details: { flapping: true } }],
      { project: { healthUrl: source }, fetch: async () => new Response('') },
    );
    await watch.pass(4 * MINUTE);
    expect(watch.messages()).toEqual([]);

    await watch.pass(2 * MINUTE);
    expect(watch.messages()[1]).toMatch(/the health check passes again.*#11/);
  });

  it('a schedule that had failed is listed in its own chat, with no new message', async () => {
    const schedule = {
      key: 'k',
      conversation: 'telegram-1',
      kind: 'prompt',
      text: 'My plans',
      time_zone: 'UTC',
      last_at: THEN,
      last_outcome: 'failed',
      last_problem: 'The key was refused.',
    };
    const { jeeves } = await upgrade([], { schedule });
    expect(jeeves.replies).toEqual([]);

    expect(await jeeves.ask('/incidents 1')).toMatch(/Schedule 1 failed.*My plans\nThe key was/s);
    expect(await jeeves.ask('/incidents', { conversation: 'telegram--5' })).toContain('No open');
  });

  it.each([
    ['stale-log', 'The logs have gone quiet', 'logs', /had gone quiet.*are moving again/s],
    ['stale-status', 'The status file is stale', 'status.md', /was stale.*is fresh again/s],
    ['unreadable', 'The status file cannot be read', 'status.md', /could not.*md can be read/s],
    ['unreadable', 'A log cannot be read', 'logs/app.log', /could not.*log can be read/s],
  ])('an open %s incident (%s) recovers in its own words', async (kind, title, source, words) => {
    const project = { logMaxAge: '9000d', statusFile: 'status.md', statusMaxAge: '9000d' };
    const watch = await upgrade([{ kind, title, source }], { project });

    expect(watch.messages()).toEqual([
      expect.stringMatching(/^🟢.*#11/),
      expect.stringContaining('has recovered'),
    ]);
    expect(watch.messages().join()).toMatch(words);
  });
});
