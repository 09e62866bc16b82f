// Grouping accuracy on the labelled samples of Loghub (https://github.com/logpai/loghub), by Jieming
// Zhu, Shilin He, Pinjia He, Jinyang Liu and Michael R. Lyu, ISSRE 2023. They are not shipped here.
//
//   node bench/grouping.ts FOLDER [SAMPLE...]      or      LOGHUB_DIR=FOLDER npm run bench
//
// The folder holds pairs: line n of X.labels names the true pattern of line n of X.log.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { patternsOf, tallyEvents } from '../habitat/features/logs/patterns/tally.ts';
import type { Figure } from './figures.ts';

const TARGET = 0.85;

export async function measure(
  folder = process.env.LOGHUB_DIR,
  only: string[] = [],
): Promise<Figure[]> {
  const row = { measure: 'Log grouping accuracy', target: `at least ${TARGET}` };
  const samples = (folder ? readdirSync(folder) : [])
    .flatMap((file) => /^(.+)\.labels$/.exec(file)?.[1] ?? [])
    .filter((name) => only.length === 0 || only.includes(name));
  if (!folder || samples.length === 0) {
    return [{ ...row, result: 'not measured: point LOGHUB_DIR at the samples', met: false }];
  }

  const scores: number[] = [];
  for (const name of samples) scores.push(await accuracyOf(join(folder, name)));

  const mean = scores.reduce((sum, score) => sum + score) / scores.length;
  const each = samples.map((name, index) => `${name} ${scores[index]?.toFixed(3)}`).join(', ');
  return [{ ...row, result: `${mean.toFixed(3)} (${each})`, met: mean >= TARGET }];
}

/** The share of lines whose group holds exactly the lines that carry their label. */
async function accuracyOf(sample: string): Promise<number> {
  const read = (path: string): string[] => readFileSync(path, 'utf8').trimEnd().split(/\r?\n/);
  const labels = read(`${sample}.labels`);
  const linesByLabel = Map.groupBy(labels, (label) => label);

  const patterns = await patternsOf(await tallyEvents(read(`${sample}.log`), () => true));
  const exact = patterns.filter(({ starts, earliest }) => {
    const label = labels[earliest.first] ?? '';
    const isWhole = starts.length === linesByLabel.get(label)?.length;
    return isWhole && starts.every((line) => labels[line] === label);
  });
  return exact.reduce((sum, { starts }) => sum + starts.length, 0) / labels.length;
}

if (import.meta.main) {
  const [folder, ...only] = process.argv.slice(2);
  console.table(await measure(folder, only));
}
