// What a push must not publish: a secret, a mask where a real value belongs, or an address from a
// log. What the project's published code holds is public already, and is let through.
import { firstFew, inlineCode } from '../../core/base/markdown.ts';
import { MASK, type Masker } from '../../core/base/masking.ts';
import { isSecretPath } from '../../core/base/paths.ts';
import { clip } from '../../core/base/text.ts';
import { describeIncident } from '../incidents/index.ts';
import { logsMention } from '../logs/index.ts';
import { isTestPath } from './cautions.ts';
import type { TaskCommits } from './commits.ts';
import type { FixContext } from './context.ts';
import { filesOf, isCut, type PatchedFile } from './patch.ts';
import { addressesIn } from './publishable.ts';
import type { Findings, Task } from './task.ts';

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

export class Inspection {
  readonly #context: FixContext;
  readonly #task: Task;
  readonly #commits: TaskCommits;
  readonly #signal: AbortSignal;
  readonly #masker: Masker;

  constructor(context: FixContext, task: Task, commits: TaskCommits, signal: AbortSignal) {
    this.#context = context;
    this.#task = task;
    this.#commits = commits;
    this.#signal = signal;
    this.#masker = context.workspace.masker;
  }

  /** Looks at what `commit` adds to `parent`. `onto` is the owner's commit that the fix stands on. */
  async ofFix(onto: string, parent: string, commit: string): Promise<Findings> {
    const patch = await this.#commits.diff(parent, commit, { asText: true });
    if (isCut(patch)) return { obstacles: [TOO_LARGE], doubts: [] };

    const files = filesOf(patch);
    const all = [
      await this.#secrets(files, onto),
      await this.#masks(files, onto),
      await this.#addresses(files, onto),
    ];
    return {
      obstacles: firstFew(all.flatMap(({ obstacles }) => obstacles)),
      doubts: firstFew(all.flatMap(({ doubts }) => doubts)),
    };
  }

  /** What stops the owner's own commits after `shared` from going along, in any one of them. */
  async ofOwnersCommits(shared: string | undefined, base: string): Promise<string[]> {
    const patch = await this.#commits.history(shared, base, { asText: true });
    if (isCut(patch)) return [TOO_LARGE];

    const messages = await this.#commits.messages(shared, base);
    const inMessages = await this.#unpublished(
      this.#masker.secretsIn(messages).map((value) => ({ path: '', value })),
      shared,
    );
    const { obstacles } = await this.#secrets(filesOf(patch), shared);
    if (inMessages.length > 0) obstacles.push('A commit message holds a secret.');
    return firstFew(obstacles);
  }

  /** A test may need a made-up credential. A value that Jeeves knows is never made up. */
  async #secrets(files: PatchedFile[], published: string | undefined): Promise<Findings> {
    const sightings = await this.#unpublished(
      sightingsIn(files, (text) => this.#masker.secretsIn(text)),
      published,
    );
    const isReal = ({ path, value }: Sighting): boolean =>
      !isTestPath(path) || this.#masker.isKnown(value);
    const secretFiles = files.filter(({ path, isNew }) => isNew && isSecretPath(path));
    const madeUp = [
      ...sightings.filter((one) => !isReal(one)),
      ...secretFiles.filter(({ path }) => isTestPath(path)),
    ];

    return {
      obstacles: [
        ...this.#lines(sightings.filter(isReal), 'adds a secret.'),
        ...this.#lines(await this.#backups(files), 'is a backup, which holds every secret.'),
        ...this.#lines(
          secretFiles.filter(({ path }) => !isTestPath(path)),
          'is a kind of file that holds secrets.',
        ),
      ],
      doubts: this.#lines(madeUp, 'adds what looks like a credential. Check that it is made up.'),
    };
  }

  /** A backup is compressed, so no search of its bytes would find what it holds. */
  async #backups(files: PatchedFile[]): Promise<PatchedFile[]> {
    const backups = [];
    for (const file of files.filter(({ added }) => added.startsWith(GZIP_START))) {
      if (file.blob && (await this.#commits.isBackup(file.blob))) backups.push(file);
    }
    return backups;
  }

  /** A model that copies what it was shown writes the mask over the real value. */
  async #masks(files: PatchedFile[], onto: string): Promise<Findings> {
    const count = (text: string): number => text.split(MASK).length;
    const gaining = files.filter(({ added, removed }) => count(added) > count(removed));
    const holders = gaining.length > 0 ? await this.#commits.search(onto, [MASK]) : [];
    const usingTheWord = new Set(holders.map(({ path }) => path));

    const spoiled = gaining.filter(
      ({ path, removed }) => !usingTheWord.has(path) || this.#masker.output(removed) !== removed,
    );
    const what = `has the mask ${inlineCode(MASK)} written into it.`;
    return { obstacles: this.#lines(spoiled, what), doubts: [] };
  }

  async #addresses(files: PatchedFile[], onto: string): Promise<Findings> {
    const sightings = await this.#unpublished(sightingsIn(files, addressesIn), onto);
    const logged = await this.#logged([...new Set(sightings.map(({ value }) => value))]);
    const others = sightings.filter(
      ({ value }) => !logged.has(value) && !EXAMPLE_DOMAIN.test(value),
    );
    return {
      obstacles: this.#lines(
        sightings.filter(({ value }) => logged.has(value)),
        'adds an e-mail address from a log.',
      ),
      doubts: this.#lines(others, "adds an e-mail address. Check that it is not a customer's."),
    };
  }

  /** Those of the addresses that the fix's incident, or the project's logs, hold. */
  async #logged(addresses: string[]): Promise<Set<string>> {
    const { incidentId, projectId } = this.#task;
    const incident = incidentId && this.#context.incidents.get(incidentId);
    const evidence = incident ? describeIncident(incident).toLowerCase() : '';
    const logged = new Set(addresses.filter((address) => evidence.includes(address.toLowerCase())));

    const project = this.#context.projects.get(projectId);
    for (const text of addresses.filter((one) => !logged.has(one)).slice(0, MOST_LOG_SEARCHES)) {
      if (await logsMention(this.#context, project, text, this.#signal)) logged.add(text);
    }
    return logged;
  }

  /** Leaves out what the code of `commit` holds. A committed `.env` and its like are not code. */
  async #unpublished(sightings: Sighting[], commit: string | undefined): Promise<Sighting[]> {
    if (!commit || sightings.length === 0) return sightings;

    const linesOf = ({ value }: Sighting): string[] => value.split(/\s*\n\s*/).filter(Boolean);
    const found = await this.#commits.search(commit, sightings.flatMap(linesOf));
    const held = new Set(found.flatMap(({ path, text }) => (isSecretPath(path) ? [] : text)));
    return sightings.filter((sighting) => !linesOf(sighting).every((line) => held.has(line)));
  }

  #lines(files: { path: string }[], what: string): string[] {
    const paths = new Set(files.map(({ path }) => path));
    return [...paths].map((path) => `${inlineCode(clip(this.#masker.text(path), 80))} ${what}`);
  }
}

/** Looks in each new name and each added line. Without its NULs, UTF-16 reads as plain text. */
function sightingsIn(files: PatchedFile[], find: (text: string) => string[]): Sighting[] {
  return files.flatMap(({ path, isNew, added }) => {
    const texts = [
      isNew ? path : '',
      added,
      added.includes('\0') ? added.replaceAll('\0', '') : '',
    ];
    return texts.flatMap(find).map((value) => ({ path, value }));
  });
}
