// Matches a pattern one path segment at a time, so that only the folders it can reach are listed.
import { posix } from 'node:path';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import type { DirectoryEntry, FileInfo, FileSource } from '../../core/base/file-source.ts';
import { isFolder } from '../../core/base/files.ts';
import { isSecretPath } from '../../core/base/paths.ts';
import { plural } from '../../core/base/text.ts';
import { seriesOf } from './series.ts';

export interface GlobResult {
  /** Newest first. */
  files: (FileInfo & { path: string })[];
  /** The folders in which a change could alter the result. */
  folders: string[];
  /** Why a match could not be read. */
  refusals: JeevesError[];
  /** Set when the walk met a limit. */
  note?: string;
}

export interface GlobOptions {
  /** Whether a rotated copy matches when the log that it was made of would. */
  withRotated?: boolean;
  /** What has just been seen of a path, which spares asking again. */
  known?: (path: string) => FileInfo | undefined;
  signal?: AbortSignal;
}

const LOCAL_LIMITS = { folders: 5000, files: 20_000 };
/** Each folder and file is a request to the bridge. */
const REMOTE_LIMITS = { folders: 200, files: 500 };
const LONGEST_PATTERN = 500;
const MOST_ALTERNATIVES = 64;
/** Each further wildcard in one name multiplies the time that matching takes. */
const MOST_WILDCARDS = 6;
const STATS_AT_ONCE = 16;
const EXPAND = { expand: true, nodupes: true, keepEscaping: true };

/** No wildcard enters these or any dot folder, but a pattern can name them. */
const VENDORED = new Set(['node_modules', '__pycache__', 'site-packages']);

const loadMicromatch = async () => (await import('micromatch')).default;

export async function glob(
  source: FileSource,
  pattern: string,
  options: GlobOptions = {},
): Promise<GlobResult> {
  const walk = new Walk(source, options);
  for (const segments of await alternativesOf(pattern)) await walk.match(segments);
  return walk.finish();
}

/** Whether `pattern` reaches all that `other` does: it is the same, or one file that it matches. */
export async function covers(pattern: string, other: string): Promise<boolean> {
  if (pattern === other) return true;
  const isOneFile = !/[*?[\]{}()\\]/.test(other) && !isFolder(other);
  return isOneFile && posix.isAbsolute(pattern) && (await loadMicromatch()).isMatch(other, pattern);
}

async function alternativesOf(pattern: string): Promise<string[][]> {
  const micromatch = await loadMicromatch();
  const tooComplex = new JeevesError(
    'INVALID_INPUT',
    `The log pattern is too complex. Use up to ${LONGEST_PATTERN} characters, ` +
      `${MOST_ALTERNATIVES} alternatives, and ${MOST_WILDCARDS} wildcards in a name.`,
  );
  const braces = pattern.match(/\{[^{}]*\}/g) ?? [];
  const combinations = braces.reduce((count, group) => count * group.split(',').length, 1);
  if (pattern.length > LONGEST_PATTERN || combinations > MOST_ALTERNATIVES) throw tooComplex;

  // A range such as {1..9} matches within a name, so only lists have to be spelled out.
  const spelledOut = pattern.includes('..') ? [pattern] : micromatch.braces(pattern, EXPAND);
  const alternatives = spelledOut.map((path) => path.split('/').filter((part) => part !== ''));

  const wildcardsIn = (segment: string): number => segment.match(/\*+|\+\(/g)?.length ?? 0;
  if (alternatives.flat().some((segment) => wildcardsIn(segment) > MOST_WILDCARDS)) {
    throw tooComplex;
  }
  return alternatives;
}

class Walk {
  readonly #source: FileSource;
  readonly #signal: AbortSignal | undefined;
  readonly #withRotated: boolean;
  readonly #known: GlobOptions['known'];
  readonly #limits: typeof LOCAL_LIMITS;
  readonly #listings = new Map<string, DirectoryEntry[]>();
  readonly #parents = new Set<string>();
  readonly #matches = new Set<string>();
  readonly #refusals: JeevesError[] = [];
  #note: string | undefined;

  constructor(source: FileSource, { signal, known, withRotated = false }: GlobOptions) {
    this.#source = source;
    this.#withRotated = withRotated;
    this.#known = known;
    this.#signal = signal;
    this.#limits = source.hasLink ? REMOTE_LIMITS : LOCAL_LIMITS;
  }

  async match(segments: string[]): Promise<void> {
    const micromatch = await loadMicromatch();
    let paths = ['.'];
    for (const [index, segment] of segments.entries()) {
      const isLast = index === segments.length - 1;
      if (segment === '**') {
        paths = await this.#descendants(paths);
        if (isLast) paths = await this.#children(paths, '*', true);
      } else if (micromatch.scan(segment).isGlob || segment.includes('\\')) {
        paths = await this.#children(paths, segment, isLast);
      } else {
        if (isLast) paths.forEach((folder) => this.#parents.add(folder));
        const copies =
          isLast && this.#withRotated ? await this.#children(paths, segment, true) : [];
        paths = paths.map((folder) => posix.join(folder, segment));
        if (isLast) paths = [...(await this.#named(paths)), ...copies];
      }
    }
    paths.forEach((path) => this.#matches.add(path));
  }

  async finish(): Promise<GlobResult> {
    // Dated names sort by age, so past the limit it is the oldest that are left out.
    const paths = [...this.#matches].sort().reverse();
    if (paths.length > this.#limits.files) {
      this.#note = `Only the last ${plural(this.#limits.files, 'file')} by name were compared.`;
      paths.length = this.#limits.files;
    }

    const files: GlobResult['files'] = [];
    for (let start = 0; start < paths.length; start += STATS_AT_ONCE) {
      const batch = paths.slice(start, start + STATS_AT_ONCE);
      const infos = await Promise.all(batch.map((path) => this.#stat(path)));
      for (const [index, path] of batch.entries()) {
        const info = infos[index];
        if (info && !info.isDirectory) files.push({ ...info, path });
      }
    }

    return {
      files: files.sort((a, b) => b.modifiedAt - a.modifiedAt),
      folders: [...new Set([...this.#listings.keys(), ...this.#parents])],
      refusals: this.#refusals,
      note: this.#note,
    };
  }

  /** A pattern that names one folder means the files in it. */
  async #named(paths: string[]): Promise<string[]> {
    const [path] = paths;
    if (path === undefined || paths.length > 1) return paths;

    const info = await this.#stat(path);
    if (!info) return [];
    return info.isDirectory ? this.#children(paths, '*', true) : paths;
  }

  async #children(folders: string[], segment: string, wantFiles: boolean): Promise<string[]> {
    const isMatch = (await loadMicromatch()).matcher(segment, { nonegate: true });
    const matches = (name: string): boolean =>
      isMatch(name) || (wantFiles && this.#withRotated && isMatch(seriesOf(name)));
    const found: string[] = [];
    for (const folder of folders) {
      for (const { name, isDirectory } of await this.#list(folder)) {
        if (isDirectory === wantFiles || VENDORED.has(name) || !matches(name)) continue;
        if (!isSecretPath(name)) found.push(posix.join(folder, name));
      }
    }
    return found;
  }

  /** Breadth first, so that a walk which meets its limit has seen the shallow folders. */
  async #descendants(roots: string[]): Promise<string[]> {
    let all = roots;
    for (let level = roots; level.length > 0; all = all.concat(level)) {
      level = await this.#children(level, '*', false);
    }
    return [...new Set(all)];
  }

  async #list(folder: string): Promise<DirectoryEntry[]> {
    const known = this.#listings.get(folder);
    if (known) return known;

    if (this.#listings.size >= this.#limits.folders) {
      const limit = plural(this.#limits.folders, 'folder');
      this.#note = `The search for files stopped after ${limit}. Use a narrower pattern.`;
      return [];
    }

    const entries = (await this.#attempt(() => this.#source.list(folder))) ?? [];
    this.#listings.set(folder, entries);
    return entries;
  }

  async #stat(path: string): Promise<FileInfo | undefined> {
    return this.#known?.(path) ?? this.#attempt(() => this.#source.stat(path));
  }

  /** One closed or missing path does not end the walk. Any other failure does. */
  async #attempt<T>(work: () => Promise<T>): Promise<T | undefined> {
    this.#signal?.throwIfAborted();
    try {
      return await work();
    } catch (error) {
      const code = codeOf(error);
      if (code === 'FILE_NOT_FOUND' || code === 'NOT_A_DIRECTORY' || code === 'ELOOP') return;
      if (code !== 'OUTSIDE_ALLOWED_PATH' && code !== 'PERMISSION_DENIED' && code !== 'EACCES') {
        throw error;
      }
      this.#refusals.push(explainRefusal(code, messageOf(error)));
      return;
    }
  }
}

function explainRefusal(code: string, message: string): JeevesError {
  if (code !== 'OUTSIDE_ALLOWED_PATH') return new JeevesError('PERMISSION_DENIED', message);
  const cause = message.replace(/ Use a path in it\.$/, '');
  return new JeevesError(code, `${cause} If it is a link, give its target as an absolute pattern.`);
}
