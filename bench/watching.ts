// How soon an error becomes a card in Telegram, and what a watch costs while nothing happens.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as wait } from 'node:timers/promises';
import { writeFiles } from '../bot/selftest/fixture.ts';
import { architectureOf, provideBinary } from '../habitat/machines/binary.ts';
import { rounded, type Figure } from './figures.ts';
import { measureIdleWatches } from './idle.ts';
import { linesOf } from './log-lines.ts';
import { meterOn } from './meter.ts';
import { JEEVES, Rig } from './rig.ts';

const MB = 1024 * 1024;
const FLOOD_LINES_A_SECOND = 50_000;
const BACKLOG_MB = 300;
const REMOTE_FILES = 90;
const IDLE_SECONDS = 60;
const PATIENCE_MS = 120_000;
const TOKEN = 'a-token-for-the-benchmark';

/** Each is a kind of its own, so that each has to get a card. */
const ERRORS = [
  'the ledger is locked',
  'no route to warehouse',
  'certificate has expired',
  'mail queue overflowed',
  'thumbnail worker crashed badly',
];

export async function measure(): Promise<Figure[]> {
  return [await flood(), await backlog(), ...(await remote()), await measureIdleWatches()];
}

async function flood(): Promise<Figure> {
  using folder = project(['app']);
  await using rig = await watching({ projectPath: folder.path });
  const log = join(folder.path, 'logs/app.log');
  const tenth = linesOf('jsonl', 4 * MB).split('\n', FLOOD_LINES_A_SECOND / 10);
  const text = `${tenth.join('\n')}\n`;

  const stop = new AbortController();
  const writing = (async () => {
    for (let due = performance.now(); !stop.signal.aborted; due += 100) {
      await wait(Math.max(0, due - performance.now()));
      // In one write, so that an error never lands in the middle of a line.
      appendFileSync(log, text);
    }
  })();
  try {
    await wait(20_000);
    const name = `From an error to its card, in ${rounded(FLOOD_LINES_A_SECOND)} JSON lines a second`;
    return within3s(name, await cardTimes(rig, log));
  } finally {
    stop.abort();
    await writing;
  }
}

async function backlog(): Promise<Figure> {
  using folder = project(['app']);
  await using rig = await watching({ projectPath: folder.path });
  const log = join(folder.path, 'logs/app.log');
  const megabyte = linesOf('plain', MB);
  await rig.stop();
  appendFileSync(log, 'ERROR oldest of them all\n');
  for (let count = 0; count < BACKLOG_MB; count++) appendFileSync(log, megabyte);

  rig.start();
  await rig.turn();
  const startedAt = performance.now();
  const caughtUp = cardWith(rig, 'oldest of them all');
  const name = `The same, from the start after a backlog of ${BACKLOG_MB} MB`;
  const figure = within3s(name, await cardTimes(rig, log));
  const seconds = ((await caughtUp) - startedAt) / 1000;
  return { ...figure, result: `${figure.result}; all of it read in ${rounded(seconds)} s` };
}

async function remote(): Promise<Figure[]> {
  using folder = project(Array.from({ length: REMOTE_FILES }, (_, index) => `part-${index}`));
  await using cleanUps = new AsyncDisposableStack();
  const binary = await provideBinary(architectureOf(process.arch), process.env);
  const bridge = spawn(binary, ['--workspace', folder.path, '--port', '0', '--read-only'], {
    env: { BRIDGE_TOKEN: TOKEN },
  });
  cleanUps.defer(() => void bridge.kill());
  const [greeting] = (await once(bridge.stdout, 'data')) as [Buffer];
  const meter = await meterOn(/http\S+/.exec(String(greeting))?.[0] ?? '');
  cleanUps.defer(() => meter.close());

  const link = { url: meter.url, tokenSecret: 'BRIDGE_TOKEN' };
  const rig = cleanUps.use(await watching({ projectPath: folder.path, remote: link }));
  const start = meter.read();
  await wait(IDLE_SECONDS * 1000);
  const { requests, bytes } = meter.read();

  // The files are listed again each hour, which costs less than it did at the start.
  const megabytes = ((bytes * 86_400) / IDLE_SECONDS + 24 * start.bytes) / 1e6;
  const traffic = {
    measure: `An idle project with ${REMOTE_FILES} logs behind a bridge`,
    result: `${rounded(megabytes)} MB a day, ${requests} requests in ${IDLE_SECONDS} s`,
    target: 'under 50 MB',
    met: megabytes < 50,
  };
  const times = await cardTimes(rig, join(folder.path, 'logs/part-7.log'));
  return [traffic, within3s('From an error there to its card', times)];
}

function project(logs: string[]): { path: string } & Disposable {
  const folder = mkdtempDisposableSync(join(tmpdir(), 'jeeves-bench-'));
  writeFiles(
    folder.path,
    Object.fromEntries(logs.map((name) => [`logs/${name}.log`, 'INFO up\n'])),
  );
  return folder;
}

async function watching(entry: object): Promise<Rig> {
  const agents = [{ id: 'shop', logPatterns: ['logs/*.log'], watch: true, ...entry }];
  const files = { '.jeeves/config.json': JSON.stringify({ agents }) };
  const rig = await Rig.create(
    { ...JEEVES, env: { ...JEEVES.env, BRIDGE_TOKEN: TOKEN } },
    { files },
  );
  rig.start();
  await rig.turn();
  await wait(5000);
  return rig;
}

/** The seconds that each error took. The pauses differ, so that they fall anywhere between two looks. */
async function cardTimes(rig: Rig, log: string): Promise<number[]> {
  const times: number[] = [];
  for (const [index, error] of ERRORS.entries()) {
    const writtenAt = performance.now();
    appendFileSync(log, `ERROR ${error}\n`);
    times.push(((await cardWith(rig, error)) - writtenAt) / 1000);
    await wait(1100 + 400 * index);
  }
  return times;
}

/** When a text reached the owner's chat. Infinite if it never does. */
async function cardWith(rig: Rig, text: string): Promise<number> {
  const owner = rig.telegram.person();
  for (const end = performance.now() + PATIENCE_MS; performance.now() < end; await wait(20)) {
    if (owner.texts.some((one) => one.includes(text))) return performance.now();
  }
  return Infinity;
}

function within3s(measure: string, times: number[]): Figure {
  const slowest = Math.max(...times);
  const result = `${slowest.toFixed(1)} s, the slowest of ${times.length}`;
  return { measure, result, target: 'within 3 s', met: slowest <= 3 };
}
