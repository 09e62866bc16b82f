// How many of a folder's logs are read rightly. The logs are not shipped here.
//
//   node bench/reading.ts FOLDER [NAME...]      or      REAL_LOGS_DIR=FOLDER npm run bench
//
// The folder holds NAME.log files, and expected.json with the right reading of each. Naming a log
// prints its groups. Set TZ to the zone that the logs were written in.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decodeLog } from '../habitat/features/logs/log.ts';
import { sampleOf } from '../habitat/features/logs/patterns/samples.ts';
import { patternsOf, tallyEvents } from '../habitat/features/logs/patterns/tally.ts';
import { timesIn } from '../habitat/features/logs/patterns/times.ts';
import type { Figure } from './figures.ts';

interface Counts {
  errors: number;
  kinds: number;
}

interface Expected extends Counts {
  alsoRight?: Counts[];
  /** Each is in some group's template or sample. */
  mustContain?: string[];
  /** Each group was last seen between these two times. */
  lastSeenWithin?: [string, string];
}

interface Group {
  count: number;
  title: string;
  template: string;
  sample: string;
  lastSeen?: number;
}

const TARGET = 0.85;

export async function measure(
  folder = process.env.REAL_LOGS_DIR,
  shown: string[] = [],
): Promise<Figure[]> {
  const row = { measure: 'Logs read rightly', target: `at least ${100 * TARGET}%` };
  if (!folder) return [{ ...row, result: 'not measured: point REAL_LOGS_DIR at them', met: false }];

  const answers = readFileSync(join(folder, 'expected.json'), 'utf8');
  const logs = Object.entries(JSON.parse(answers) as Record<string, Expected>);
  const misread: string[] = [];
  for (const [name, expected] of logs) {
    const groups = await groupsOf(join(folder, `${name}.log`));
    if (shown.includes(name)) console.log(name, groups);
    const fault = faultIn(groups, expected);
    if (fault) misread.push(`${name}: ${fault}`);
  }

  const right = logs.length - misread.length;
  const result = [`${right} of ${logs.length}`, ...misread].join('; ');
  return [{ ...row, result, met: right >= TARGET * logs.length }];
}

async function groupsOf(path: string): Promise<Group[]> {
  const lines = decodeLog(readFileSync(path), 'utf-8').trimEnd().split('\n');
  const timeAt = timesIn(lines, { now: Date.now(), writtenAt: statSync(path).mtimeMs });
  const patterns = await patternsOf(await tallyEvents(lines, ({ level }) => level === 'error'));
  return patterns.map(({ title, template, starts, latest }) => ({
    count: starts.length,
    title,
    template,
    sample: sampleOf(lines, latest),
    lastSeen: timeAt(latest.first),
  }));
}

function faultIn(groups: Group[], expected: Expected): string | undefined {
  const { alsoRight = [], mustContain = [], lastSeenWithin } = expected;
  const errors = groups.reduce((sum, { count }) => sum + count, 0);
  if (
    ![expected, ...alsoRight].some((one) => one.errors === errors && one.kinds === groups.length)
  ) {
    return `${errors} errors of ${groups.length} kinds, not ${expected.errors} of ${expected.kinds}`;
  }

  const texts = groups.flatMap(({ template, sample }) => [template, sample]);
  const missing = mustContain.find((wanted) => !texts.some((text) => text.includes(wanted)));
  if (missing) return `no "${missing}"`;

  if (!lastSeenWithin) return undefined;
  const [from, to] = [Date.parse(lastSeenWithin[0]), Date.parse(lastSeenWithin[1])];
  const isTimely = groups.every(({ lastSeen = NaN }) => lastSeen >= from && lastSeen <= to);
  return isTimely ? undefined : 'a wrong or missing time';
}

if (import.meta.main) {
  const [folder, ...shown] = process.argv.slice(2);
  const [figure] = await measure(folder, shown);
  console.log(figure?.result.replaceAll('; ', '\n'));
}
