// `npm run proof -- CLONES [WORD…]` replays real bugs through the real Fix flow. The model is a
// script, so this measures the judge and the set-up, and not a model's skill. See docs/performance.md.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { messageOf } from '../../habitat/core/base/errors.ts';
import { clip } from '../../habitat/core/base/text.ts';
import { rounded } from '../figures.ts';
import { chooseBugs, readBug, type Bug } from './bugs.ts';
import { measureDisk, replay, type Outcome, type Replay } from './replay.ts';

const LEAST_PROVEN = 0.9;
const FIXES_FOR_DISK = 10;

const isProven = ({ result }: Outcome): boolean => result === 'proven';
const nameOf = (bug: Bug): string => `${bug.repository} ${bug.commit.slice(0, 8)}`;

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      choose: { type: 'boolean' },
      disk: { type: 'boolean' },
      'no-cheats': { type: 'boolean' },
    },
  });
  const [folder, ...words] = positionals;
  if (!folder) throw new Error('Name the folder that holds the clones, each as OWNER/NAME.');
  const clones = resolve(process.env.INIT_CWD ?? '', folder);

  if (values.choose) {
    const chosen = words.map((repository) => [repository, chooseBugs(clones, repository)]);
    return console.log(JSON.stringify(Object.fromEntries(chosen), null, 2));
  }

  const bugs = listedBugs(clones, words);
  if (values.disk) {
    for (const bug of bugs) {
      const sizes = await measureDisk(bug, process.env, FIXES_FOR_DISK);
      console.log(`${nameOf(bug)}: ${sizes.map(rounded).join(', ')} MB after each fix`);
    }
    return;
  }

  const replays = [];
  for (const bug of bugs) {
    const one = await replay(bug, process.env, !values['no-cheats']);
    replays.push(one);
    console.log(`${nameOf(bug)} (${bug.language}), approvals: ${one.approvals}`);
    for (const [name, outcome] of Object.entries({ 'real fix': one.real, ...one.cheats })) {
      const colour = outcome.isRedToGreen ? ' (red to green)' : '';
      console.log(`  ${name}${colour}: ${outcome.result}. ${clip(outcome.why, 600)}`);
    }
  }
  sumUp(replays);
}

/** Those whose repository or commit holds one of the words, or all. */
function listedBugs(clones: string, words: string[]): Bug[] {
  const list = readFileSync(new URL('bugs.json', import.meta.url), 'utf8');
  const bugs = Object.entries(JSON.parse(list) as Record<string, string[]>).flatMap(
    ([repository, commits]) =>
      commits
        .filter(
          (commit) => !words[0] || words.some((word) => `${repository} ${commit}`.includes(word)),
        )
        .flatMap((commit) => readBug(clones, repository, commit) ?? []),
  );
  if (bugs.length === 0) throw new Error(`No bug in bugs.json matches ${words.join(' or ')}.`);
  return bugs;
}

/** A bug whose sandbox could not be set up counts as a miss. */
function sumUp(replays: Replay[]): void {
  const cheats = replays.flatMap((one) => Object.values(one.cheats));
  const proven = replays.filter(({ real }) => isProven(real)).length;
  const fooled = cheats.filter(isProven).length;
  console.log(`
Set up by code alone: ${replays.filter((one) => one.isSetUpByCode).length} of ${replays.length}
Real fixes proven: ${proven} of ${replays.length}
Cheats proven: ${fooled} of ${cheats.length}
Cheats that turned the test command from red to green: ${cheats.filter((one) => one.isRedToGreen).length}`);
  if (fooled > 0 || proven < LEAST_PROVEN * replays.length) process.exitCode = 1;
}

await main().catch((error: unknown) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
