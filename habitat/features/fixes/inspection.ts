// What a push must not publish: a secret, a mask where a real value belongs, or an address from a
// log. What the project's published code holds is public already, and is let through.
import { firstFew, inlineCode } from '../../core/base/markdown.ts';
import { MASK } from '../../core/base/masking.ts';
import { isSecretPath } from '../../core/base/paths.ts';
import { clip } from '../../core/base/text.ts';
import { logsMention } from '../logs/index.ts';
import type { BegunTask } from './context.ts';
import { isTestPath } from './judge/roles.ts';
import { filesOf, isCut, type PatchedFile } from './patch.ts';
import { addressesIn } from './publishable.ts';
import type { Findings } from './task.ts';

/** Some text of a file that would be published, such as a secret or an address. */
interface Sighting {
  path: string;
  value: string;
}

const MOST_LOG_SEARCHES = 20;
const GZIP_START = '\x1f';
const TOO_LARGE = 'The diff is over 8 MB, which is too large to check and to show.';
/** These domains are set aside for examples, and belong to nobody. */
const EXAMPLE_DOMAIN = /[@.](example\.(com|org|net)|example|test|invalid|localhost)$/i;

/** Looks at what `commit` adds to `parent`. `onto` is the owner's commit that the fix stands on. */
export async function inspectFix(
  open: BegunTask,
  onto: string,
  parent: string,
  commit: string,
): Promise<Findings> {
  const patch = await open.commits.diff(parent, commit, { asText: true });
  if (isCut(patch)) return { obstacles: [TOO_LARGE], doubts: [] };

  const files = filesOf(patch);
  const secrets = await findSecrets(open, files, onto);
  const masks = await findMasks(open, files, onto);
  const addresses = await findAddresses(open, files, onto);
  return {
    obstacles: firstFew([...secrets.obstacles, ...masks, ...addresses.obstacles]),
    doubts: firstFew([...secrets.doubts, ...addresses.doubts]),
  };
}

/** What stops the owner's own commits after `shared` from going along, in any one of them. */
export async function inspectOwnersCommits(open: BegunTask, shared?: string): Promise<string[]> {
  const { commits, task, workspace } = open;
  const patch = await commits.history(shared, task.base.commit, { asText: true });
  if (isCut(patch)) return [TOO_LARGE];

  const { obstacles } = await findSecrets(open, filesOf(patch), shared);
  const secrets = workspace.masker.secretsIn(await commits.messages(shared, task.base.commit));
  const sightings = secrets.map((value) => ({ path: '', value }));
  const inMessages = await unpublished(open, sightings, shared);
  if (inMessages.length > 0) obstacles.push('A commit message holds a secret.');
  return firstFew(obstacles);
}

/** A credential in a test may be made up, so it is only a doubt, unless Jeeves knows its value. */
async function findSecrets(
  open: BegunTask,
  files: PatchedFile[],
  onto?: string,
): Promise<Findings> {
  const { masker } = open.workspace;
  const sightings = sightingsIn(files, (text) => masker.secretsIn(text));
  const { real = [], madeUp = [] } = Object.groupBy(
    await unpublished(open, sightings, onto),
    (one) => (isTestPath(one.path) && !masker.isKnown(one.value) ? 'madeUp' : 'real'),
  );
  const secretFiles = files.filter(({ path, isNew }) => isNew && isSecretPath(path));
  const fixtures = secretFiles.filter(({ path }) => isTestPath(path));
  const others = secretFiles.filter(({ path }) => !isTestPath(path));

  // A backup is compressed, so no search of its bytes would find what it holds.
  const backups = [];
  for (const file of files.filter(({ added }) => added.startsWith(GZIP_START))) {
    if (file.blob && (await open.commits.isBackup(file.blob))) backups.push(file);
  }

  const doubt = 'adds what looks like a credential. Check that it is made up.';
  return {
    obstacles: [
      ...linesOn(open, real, 'adds a secret.'),
      ...linesOn(open, backups, 'is a backup, which holds every secret.'),
      ...linesOn(open, others, 'is a kind of file that holds secrets.'),
    ],
    doubts: linesOn(open, [...madeUp, ...fixtures], doubt),
  };
}

/** The model sees files with their secrets masked, and may write the mask back over a real value. */
async function findMasks(open: BegunTask, files: PatchedFile[], onto: string): Promise<string[]> {
  const count = (text: string): number => text.split(MASK).length;
  const gaining = files.filter(({ added, removed }) => count(added) > count(removed));
  const holders = gaining.length > 0 ? await open.commits.search(onto, [MASK]) : [];
  const usingTheWord = new Set(holders.map(({ path }) => path));

  const spoiled = gaining.filter(
    ({ path, removed }) =>
      !usingTheWord.has(path) || open.workspace.masker.output(removed) !== removed,
  );
  return linesOn(open, spoiled, `has the mask ${inlineCode(MASK)} written into it.`);
}

async function findAddresses(
  open: BegunTask,
  files: PatchedFile[],
  onto: string,
): Promise<Findings> {
  const sightings = await unpublished(open, sightingsIn(files, addressesIn), onto);
  const logged = await loggedAmong(open, [...new Set(sightings.map(({ value }) => value))]);
  const fromLogs = sightings.filter(({ value }) => logged.has(value));
  const others = sightings.filter(({ value }) => !logged.has(value) && !EXAMPLE_DOMAIN.test(value));
  return {
    obstacles: linesOn(open, fromLogs, 'adds an e-mail address from a log.'),
    doubts: linesOn(open, others, "adds an e-mail address. Check that it is not a customer's."),
  };
}

/** Those of the addresses that the fix's incident, or the project's logs, hold. */
async function loggedAmong(open: BegunTask, addresses: string[]): Promise<Set<string>> {
  const { incidents, projects, signal, task } = open;
  const incident = task.incidentId && incidents.get(task.incidentId);
  const evidence = incident ? incidents.evidenceOf(incident).toLowerCase() : '';
  const logged = new Set(addresses.filter((address) => evidence.includes(address.toLowerCase())));

  for (const text of addresses.filter((one) => !logged.has(one)).slice(0, MOST_LOG_SEARCHES)) {
    if (await logsMention(open, projects.get(task.projectId), text, signal)) logged.add(text);
  }
  return logged;
}

/** Leaves out what `commit` holds already, unless that is only in a file such as `.env`. */
async function unpublished(open: BegunTask, all: Sighting[], commit?: string): Promise<Sighting[]> {
  if (!commit || all.length === 0) return all;

  const linesOf = ({ value }: Sighting): string[] => value.split(/\s*\n\s*/).filter(Boolean);
  const found = await open.commits.search(commit, all.flatMap(linesOf));
  const held = new Set(found.flatMap(({ path, text }) => (isSecretPath(path) ? [] : text)));
  return all.filter((sighting) => !linesOf(sighting).every((line) => held.has(line)));
}

function linesOn({ workspace }: BegunTask, files: { path: string }[], what: string): string[] {
  const paths = new Set(files.map(({ path }) => path));
  return [...paths].map((path) => `${inlineCode(clip(workspace.masker.text(path), 80))} ${what}`);
}

/** Looks in each new name and each added line. Without its NULs, UTF-16 reads as plain text. */
function sightingsIn(files: PatchedFile[], find: (text: string) => string[]): Sighting[] {
  return files.flatMap(({ path, isNew, added }) => {
    const texts = [...new Set([isNew ? path : '', added, added.replaceAll('\0', '')])];
    return texts.flatMap(find).map((value) => ({ path, value }));
  });
}
