// The files that a project's patterns match, kept current at little cost. It polls, because file
// events do not cross network disks, containers or a bridge.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { SECOND } from '../../core/base/clock.ts';
import { findLogFiles, isBadPattern, type LogFile } from '../logs/files.ts';
import type { LogSources } from '../logs/sources.ts';
import type { Project } from '../../core/workspace/config.ts';

/** Looked at every time: this many of the newest files, and of the folders nearest to them. */
const HOT_PATHS = 50;
const WALK_ALL_HOT_MS = 300 * SECOND;
const WALK_SOME_COLD_MS = 30 * SECOND;
const WALK_REMOTE_MS = 5 * SECOND;

/** Paths on this machine, and how they looked before they were last read. */
interface Lookout {
  paths: string[];
  stamp?: string;
}

export class FileList {
  /** Newest first. */
  files: LogFile[] = [];
  byPattern = new Map<string, LogFile[]>();
  /** Why a pattern finds less than it should. */
  problems = new Map<string, string>();

  readonly #project: Project;
  readonly #sources: LogSources;
  #hotFiles: Lookout = { paths: [] };
  #hotFolders: Lookout = { paths: [] };
  #walkAt = 0;

  constructor(project: Project, sources: LogSources) {
    this.#project = project;
    this.#sources = sources;
  }

  isStale(now: number): boolean {
    if (now >= this.#walkAt) return true;
    return !this.#project.remote && (hasChanged(this.#hotFiles) || hasChanged(this.#hotFolders));
  }

  /** `extras` are patterns to match for now, beside the project's own. */
  async refresh(now: number, extras: string[], signal: AbortSignal): Promise<void> {
    const patterns = [
      ...(this.#project.logPatterns ?? []).map(({ pattern }) => pattern),
      ...extras,
    ];
    const needsWalk =
      now >= this.#walkAt ||
      Boolean(this.#project.remote) ||
      hasChanged(this.#hotFolders) ||
      [...new Set(patterns)].join() !== [...this.byPattern.keys()].join();

    for (const lookout of [this.#hotFiles, this.#hotFolders])
      lookout.stamp = stampOf(lookout.paths);
    if (needsWalk || !(await this.#updateHotFiles())) await this.#walk(now, patterns, signal);
    this.files.sort((a, b) => b.modifiedAt - a.modifiedAt);
  }

  /** False when a file is no longer the one that it was. */
  async #updateHotFiles(): Promise<boolean> {
    for (const file of this.files.slice(0, HOT_PATHS)) {
      const info = await file.source.stat(file.path).catch(() => undefined);
      if (info?.identity !== file.identity) return false;
      Object.assign(file, info);
    }
    return true;
  }

  async #walk(now: number, patterns: string[], signal: AbortSignal): Promise<void> {
    const byPattern = new Map<string, LogFile[]>();
    const problems = new Map<string, string>();
    const folders: string[] = [];
    this.#walkAt = now + WALK_REMOTE_MS;

    for (const pattern of patterns) {
      try {
        const found = await findLogFiles(this.#sources.machines, this.#project, pattern, signal);
        const { files, refusals } = found;
        const localRoot = found.source.localPathOf('.');
        byPattern.set(pattern, files);
        if (localRoot) folders.push(...found.folders.map((folder) => join(localRoot, folder)));
        if (refusals[0] && files.length === 0) problems.set(pattern, refusals[0].message);
      } catch (error) {
        if (!isBadPattern(error)) throw error;
        byPattern.set(pattern, []);
        problems.set(pattern, error.message);
      }
    }

    const byName = new Map([...byPattern.values()].flat().map((file) => [file.name, file]));
    this.files = [...byName.values()].sort((a, b) => b.modifiedAt - a.modifiedAt);
    this.byPattern = byPattern;
    this.problems = problems;
    if (this.#project.remote) return;

    const paths = this.files.map(({ source, path }) => source.localPathOf(path) ?? '');
    const parents = paths.slice(0, HOT_PATHS).map((path) => join(path, '..'));
    const allFolders = [...new Set([...parents, ...folders])];
    this.#hotFiles = lookoutFor(paths.slice(0, HOT_PATHS), this.#hotFiles);
    this.#hotFolders = lookoutFor(allFolders.slice(0, HOT_PATHS), this.#hotFolders);

    const isAllHot = Math.max(paths.length, allFolders.length) <= HOT_PATHS && problems.size === 0;
    this.#walkAt = now + (isAllHot ? WALK_ALL_HOT_MS : WALK_SOME_COLD_MS);
  }
}

/** New paths have no stamp from before the walk, so they count as changed once. */
function lookoutFor(paths: string[], previous: Lookout): Lookout {
  paths.sort();
  return paths.join() === previous.paths.join() ? previous : { paths };
}

function hasChanged({ paths, stamp }: Lookout): boolean {
  return stampOf(paths) !== stamp;
}

function stampOf(paths: string[]): string {
  let stamp = '';
  for (const path of paths) {
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      stamp += stats ? `${stats.ino}:${stats.size}:${stats.ctimeMs} ` : '- ';
    } catch {
      // A path that is closed to Jeeves is reported by the walk.
      stamp += '? ';
    }
  }
  return stamp;
}
