// The secrets in projects' .env files. They are read only to be masked, and are kept only in memory.
import { readdirSync, type Dirent } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'dotenv';
import { SECOND, type Clock } from '../base/clock.ts';
import { readTextFile, stampOf } from '../base/files.ts';
import type { Secret } from '../base/masking/known.ts';
import { secretsAmong } from '../base/masking/settings.ts';
import { isEnvFile } from '../base/paths.ts';

const SWEEP_EVERY_MS = 10 * SECOND;
const MOST_FOLDERS = 40;
const HOLDS_NO_APP =
  /^\.|^(?:node_modules|vendor|venv|target|dist|build|coverage|logs?|tmp|docs?|public|static|assets)$/;
const HOLDS_APPS = /^(?:apps|packages|services)$/;

type Entry = Pick<Dirent, 'name'> & { isDirectory: boolean };

/**
 * What to look at in a folder of a project: its .env files, and the folders that may hold an app
 * with its own. Those are the folders at the top, and the ones in `apps/` and its like.
 */
export function envPlacesIn(
  folder: string,
  entries: Entry[],
): { files: string[]; folders: string[] } {
  const goesDeeper = folder === '.' || HOLDS_APPS.test(folder);
  const pathsOf = (wanted: (entry: Entry) => boolean): string[] =>
    entries.filter(wanted).map(({ name }) => join(folder, name));
  return {
    files: pathsOf(({ name, isDirectory }) => !isDirectory && isEnvFile(name)),
    folders: pathsOf(
      ({ name, isDirectory }) => goesDeeper && isDirectory && !HOLDS_NO_APP.test(name),
    ).slice(0, MOST_FOLDERS),
  };
}

export class ProjectSecrets {
  readonly #clock: Clock;
  /** For each project's folder, the stamps of the folders and files that were read in it. */
  readonly #stamps = new Map<string, Map<string, string>>();
  readonly #inUse = new Set<string>();
  /** A value that has been replaced stays, since older logs still hold it. */
  readonly #seen = new Set<string>();
  #secrets: Secret[] = [];
  #roots: string[] = [];
  #sweptAt = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Says that a project is about to be read, so its files are checked before the next masking. */
  noteUse(root: string): void {
    if (this.#stamps.has(root)) this.#inUse.add(root);
  }

  /** Takes in the text of a .env file. */
  learn(text: string): void {
    const fresh = secretsAmong(parse(text)).filter((secret) => {
      const key = JSON.stringify(secret);
      return !this.#seen.has(key) && this.#seen.add(key);
    });
    if (fresh.length > 0) this.#secrets = [...this.#secrets, ...fresh];
  }

  /** The same array until a secret is added. `roots` is the same array until the projects change. */
  current(roots: string[]): Secret[] {
    const isDue = roots !== this.#roots || this.#clock.monotonic() - this.#sweptAt > SWEEP_EVERY_MS;
    for (const root of isDue ? roots : this.#inUse) {
      const stamps = this.#stamps.get(root);
      if (!stamps || [...stamps].some(([path, stamp]) => stampOrNone(path) !== stamp)) {
        this.#read(root);
      }
    }
    this.#inUse.clear();
    this.#roots = roots;
    if (isDue) this.#sweptAt = this.#clock.monotonic();
    return this.#secrets;
  }

  #read(root: string): void {
    const stamps = new Map<string, string>();
    const visit = (route: string, read: (path: string) => void): void => {
      const path = join(root, route);
      stamps.set(path, stampOrNone(path));
      try {
        read(path);
      } catch {
        // Masking must not fail. What Jeeves cannot read is still masked by its shape.
      }
    };

    const queue = ['.'];
    for (const folder of queue) {
      visit(folder, (path) => {
        const entries = readdirSync(path, { withFileTypes: true });
        const { files, folders } = envPlacesIn(
          folder,
          entries.map((entry) => ({ name: entry.name, isDirectory: entry.isDirectory() })),
        );
        queue.push(...folders);
        for (const file of files) visit(file, (found) => this.learn(readTextFile(found) ?? ''));
      });
    }
    this.#stamps.set(root, stamps);
  }
}

function stampOrNone(path: string): string {
  try {
    return stampOf(path);
  } catch {
    return '';
  }
}
