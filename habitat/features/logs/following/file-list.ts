// The files that a project's patterns match, kept current at little cost. It polls, because file
// events do not cross network disks, containers or a bridge.
import { dirname } from 'node:path';
import { SECOND } from '../../../core/base/clock.ts';
import { stampOf } from '../../../core/base/files.ts';
import { blindSpotOf } from '../blind-spots.ts';
import { findLogFiles, type LogFile } from '../files.ts';
import { isPacked } from '../series.ts';
import type { ReaderContext } from './reader.ts';

/** This many of the newest files, and of the folders nearest to them, are hot: checked each time. */
const HOT_PATHS = 50;
/** The patterns are matched afresh this often, and whenever a hot folder changes. */
const WALK_ALL_HOT_MS = 300 * SECOND;
const WALK_SOME_COLD_MS = 30 * SECOND;
const WALK_REMOTE_MS = 5 * SECOND;

/** Paths on this machine, and how they looked before they were last read. */
interface HotPaths {
  paths: string[];
  stamp?: string;
}

export class FileList {
  /** Newest first. */
  files: LogFile[] = [];
  byPattern = new Map<string, LogFile[]>();
  /** Why a pattern finds less than it should. */
  problems = new Map<string, string>();
  /** The patterns whose files may exist unseen, and so are not new when they appear. */
  outOfReach = new Set<string>();

  readonly #context: ReaderContext;
  /** Over a link no path is hot, because each check would be a request. Every look walks. */
  readonly #hasLink: boolean;
  #hotFiles: HotPaths = { paths: [] };
  #hotFolders: HotPaths = { paths: [] };
  /** On the monotonic clock. */
  #walkAt = -Infinity;

  constructor(context: ReaderContext) {
    this.#context = context;
    this.#hasLink = context.machines.of(context.project).hasLink;
  }

  isStale(): boolean {
    return this.#isWalkDue() || hasChanged(this.#hotFiles) || hasChanged(this.#hotFolders);
  }

  /** Whether one of the project's own patterns matches a file. */
  isOwn({ name }: LogFile): boolean {
    return this.#ownPatterns().some((pattern) =>
      this.byPattern.get(pattern)?.some((file) => file.name === name),
    );
  }

  /** `extras` are patterns to match for now, beside the project's own. */
  async refresh(extras: string[], signal: AbortSignal): Promise<void> {
    const patterns = [...this.#ownPatterns(), ...extras];
    const needsWalk =
      this.#isWalkDue() ||
      this.#hasLink ||
      hasChanged(this.#hotFolders) ||
      [...new Set(patterns)].join() !== [...this.byPattern.keys()].join();

    for (const hot of [this.#hotFiles, this.#hotFolders]) hot.stamp = stampOfAll(hot.paths);
    if (needsWalk || !(await this.#updateHotFiles())) await this.#walk(patterns, signal);
    this.files.sort((a, b) => b.modifiedAt - a.modifiedAt);
  }

  #ownPatterns(): string[] {
    return (this.#context.project.logPatterns ?? []).map(({ pattern }) => pattern);
  }

  #isWalkDue(): boolean {
    return this.#context.clock.monotonic() >= this.#walkAt;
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

  async #walk(patterns: string[], signal: AbortSignal): Promise<void> {
    const { clock, machines, project } = this.#context;
    const startedAt = clock.monotonic();
    const byPattern = new Map<string, LogFile[]>();
    const problems = new Map<string, string>();
    const outOfReach = new Set<string>();
    const folders: string[] = [];
    this.#walkAt = startedAt + WALK_REMOTE_MS;

    for (const pattern of patterns) {
      const found = await findLogFiles(machines, project, pattern, { signal });
      // What has been compressed no longer grows.
      byPattern.set(
        pattern,
        found.files.filter(({ name }) => !isPacked(name)),
      );
      folders.push(...found.folders);
      if (!this.#ownPatterns().includes(pattern)) continue;

      const spot = await blindSpotOf(machines, project, pattern, found);
      if (spot) problems.set(spot.place, spot.cause);
      if (spot?.isOutOfReach) outOfReach.add(pattern);
    }

    const byName = new Map([...byPattern.values()].flat().map((file) => [file.name, file]));
    this.files = [...byName.values()].sort((a, b) => b.modifiedAt - a.modifiedAt);
    this.byPattern = byPattern;
    this.problems = problems;
    this.outOfReach = outOfReach;
    if (this.#hasLink) return;

    const paths = this.files.flatMap(({ source, path }) => source.localPathOf(path) ?? []);
    const parents = paths.slice(0, HOT_PATHS).map((path) => dirname(path));
    const allFolders = [...new Set([...parents, ...folders])];
    this.#hotFiles = hotPathsOf(paths.slice(0, HOT_PATHS), this.#hotFiles);
    this.#hotFolders = hotPathsOf(allFolders.slice(0, HOT_PATHS), this.#hotFolders);

    const isAllHot = Math.max(paths.length, allFolders.length) <= HOT_PATHS && problems.size === 0;
    this.#walkAt = startedAt + (isAllHot ? WALK_ALL_HOT_MS : WALK_SOME_COLD_MS);
  }
}

/** New paths have no stamp from before the walk, so they count as changed once. */
function hotPathsOf(paths: string[], previous: HotPaths): HotPaths {
  paths.sort();
  return paths.join() === previous.paths.join() ? previous : { paths };
}

function hasChanged({ paths, stamp }: HotPaths): boolean {
  return stampOfAll(paths) !== stamp;
}

function stampOfAll(paths: string[]): string {
  let stamp = '';
  for (const path of paths) {
    try {
      stamp += `${stampOf(path)} `;
    } catch {
      // A path that is closed to Jeeves is reported by the walk.
      stamp += '? ';
    }
  }
  return stamp;
}
