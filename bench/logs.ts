// Reading, digesting and watching logs. It writes 1 GB to the temporary folder, and removes it.
import { execFile } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as wait } from 'node:timers/promises';
import { rgPath } from '@vscode/ripgrep';
import type { Services } from '../habitat/features/services.ts';
import { openServices } from '../habitat/habitat.ts';
import { median, ratio, rounded, type Figure } from './figures.ts';

const MB = 1024 * 1024;
const NEEDLE = 'payment gateway unreachable';
const IDLE_PROJECTS = 100;
/** Long enough to take in a round of the half-minute checks. */
const IDLE_SECONDS = 30;

type Format = 'plain' | 'jsonl';

export async function measure(): Promise<Figure[]> {
  const root = mkdtempSync(join(tmpdir(), 'jeeves-bench-'));
  try {
    return [...(await measureReading(root)), await measureIdleWatches(root)];
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

async function measureReading(root: string): Promise<Figure[]> {
  const folder = join(root, 'app');
  const megabyte = linesOf('plain', MB);
  mkdirSync(folder);
  writeFileSync(join(folder, 'small.log'), megabyte);
  writeFileSync(join(folder, 'plain.log'), linesOf('plain', 15 * MB));
  writeFileSync(join(folder, 'jsonl.log'), linesOf('jsonl', 15 * MB));
  // The one match comes first, so that a search from the end has to go all the way.
  writeFileSync(join(folder, 'big.log'), `ERROR ${NEEDLE}\n`);
  for (let count = 0; count < 1024; count++) appendFileSync(join(folder, 'big.log'), megabyte);

  const services = open(join(root, 'reading'), [{ id: 'app', projectPath: folder }]);
  try {
    return [
      await measureTail(services),
      await measureFilter(services, join(folder, 'big.log')),
      await measureDigest(services, 'plain'),
      await measureDigest(services, 'jsonl'),
    ];
  } finally {
    await services.close();
  }
}

async function measureTail(services: Services): Promise<Figure> {
  const [big = 0, small = 0] = await medians(200, [
    () => readLines(services, { pattern: 'big.log' }, 50),
    () => readLines(services, { pattern: 'small.log' }, 50),
  ]);
  const comparison = { ours: big, theirs: small, unit: 'ms', limit: 1.5, of: 'that of 1 MB' };
  return ratio('`agent_logs` tail of 1 GB', comparison);
}

async function measureFilter(services: Services, path: string): Promise<Figure> {
  const [ours = 0, theirs = 0] = await medians(9, [
    () => readLines(services, { pattern: 'big.log', filter: NEEDLE }, 1),
    () =>
      new Promise((resolve, reject) => {
        execFile(rgPath, ['-F', NEEDLE, path], (error) => (error ? reject(error) : resolve()));
      }),
  ]);
  const comparison = { ours, theirs, unit: 'ms', limit: 2, of: 'ripgrep' };
  return ratio('`agent_logs` filter through 1 GB', comparison);
}

/** At level `all`, where every line has to be grouped. The time is processor time. */
async function measureDigest({ agents }: Services, format: Format): Promise<Figure> {
  const input = { agentId: 'app', pattern: `${format}.log`, level: 'all' };
  const speeds: number[] = [];
  for (let run = 0; run < 3; run++) {
    const start = cpuSeconds();
    const result = await agents.callAsOwner('agent_digest', input);
    const [window] = (result as { windows?: { lines: number }[] }).windows ?? [];
    if (!window) throw new Error(`The digest failed: ${JSON.stringify(result)}`);
    speeds.push(window.lines / (cpuSeconds() - start));
  }

  const speed = median(speeds);
  return {
    measure: `\`agent_digest\` of ${format} lines`,
    result: `${rounded(speed)} lines a second`,
    target: 'at least 200,000',
    met: speed >= 200_000,
  };
}

async function measureIdleWatches(root: string): Promise<Figure> {
  const projects = Array.from({ length: IDLE_PROJECTS }, (_, index) => {
    const projectPath = join(root, `project-${index}`);
    mkdirSync(join(projectPath, 'logs'), { recursive: true });
    for (const name of ['app', 'worker']) writeFileSync(join(projectPath, `logs/${name}.log`), '');
    return { id: `project-${index}`, projectPath, logPatterns: ['logs/*.log'], watch: true };
  });
  const services = open(join(root, 'watching'), projects);

  try {
    services.startBackground();
    await wait(10_000);
    const start = cpuSeconds();
    await wait(IDLE_SECONDS * 1000);
    const percent = (100 * (cpuSeconds() - start)) / IDLE_SECONDS;

    // A watch that had gone to sleep would be cheap too.
    appendFileSync(join(root, 'project-7/logs/app.log'), `ERROR ${NEEDLE}\n`);
    await wait(3000);
    const hasAlerted = services.database.get('SELECT 1 FROM incidents') !== undefined;
    return {
      measure: `${IDLE_PROJECTS} watched idle projects`,
      result: `${percent.toFixed(2)}% of a core${hasAlerted ? '' : ', and an error went unnoticed'}`,
      target: 'under 1%',
      met: percent < 1 && hasAlerted,
    };
  } finally {
    await services.close();
  }
}

function open(workDir: string, agents: object[]): Services {
  mkdirSync(workDir);
  writeFileSync(join(workDir, 'config.json'), JSON.stringify({ agents }));
  const env = { PATH: process.env.PATH, HOME: workDir };
  return openServices({ workDir, sessionsDir: `${workDir}-sessions`, env });
}

async function readLines({ agents }: Services, input: object, expected: number): Promise<void> {
  const result = await agents.callAsOwner('agent_logs', { agentId: 'app', ...input });
  const [log] = (result as { logs?: { lines: string[] }[] }).logs ?? [];
  if (log?.lines.length !== expected) throw new Error(`Wrong lines: ${JSON.stringify(result)}`);
}

/** The median milliseconds of each piece of work, taken in turns. */
async function medians(runs: number, works: (() => Promise<void>)[]): Promise<number[]> {
  const times = works.map((): number[] => []);
  for (let run = 0; run < runs; run++) {
    for (const [index, work] of works.entries()) {
      const start = performance.now();
      await work();
      times[index]?.push(performance.now() - start);
    }
  }
  return times.map(median);
}

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** A web shop's log, in which no two lines are the same. */
function linesOf(format: Format, bytes: number): string {
  const lines: string[] = [];
  for (let count = 0, size = 0; size < bytes; count++) {
    const id = (Math.imul(count + 1, 2654435761) >>> 0).toString(16);
    const time = Date.UTC(2030, 0, 7) + count * 37;
    const [level, msg] = EVENTS[count % EVENTS.length]?.(id, count) ?? [];
    const line =
      format === 'jsonl'
        ? JSON.stringify({ level, time, pid: 4711, hostname: 'web-1', requestId: id, msg })
        : `${new Date(time).toISOString()} ${level?.toUpperCase()} [worker-${count % 8}] ${msg}`;
    lines.push(line);
    size += line.length + 1;
  }
  return `${lines.join('\n')}\n`;
}

const EVENTS: ((id: string, count: number) => [level: string, message: string])[] = [
  (id, n) => ['info', `GET /api/orders/${id} answered 200 in ${n % 900} ms to 10.0.${n % 250}.7`],
  (id, n) => ['info', `payment ${id} of ${n % 5000} cents was captured for customer ${n}`],
  (id) => ['debug', `cache miss for key session:${id}, reading from the database`],
  (id, n) => ['info', `job ${id} finished: queue=mail attempts=${n % 3} duration=${n % 70}ms`],
  (_id, n) => ['warn', `slow query took ${n % 4000} ms on replica db-${n % 4}.shop.internal`],
  (id, n) => ['info', `uploaded /srv/media/${id}.jpg (${n % 800} KB) to the bucket`],
  (id, n) => ['error', `order ${id} was refused: gateway timed out after ${n % 30} s`],
];

if (import.meta.main) console.table(await measure());
