// The files that a project's patterns match, kept current at little cost. The newest files and the
// folders nearest to them are hot: a lookout checks them each time. Only a change there, or a long
// wait, has the patterns matched afresh.
import { posix } from 'node:path';
import { MINUTE, SECOND } from '../../../core/base/clock.ts';
import type { Lookout, Sight } from '../../../machines/lookout.ts';
import { blindSpotOf } from '../blind-spots.ts';
import { latestOfEachSeries } from '../choice.ts';
import { findLogFiles, type LogFile } from '../files.ts';
import { isPacked } from '../series.ts';
import type { ReaderContext } from './reader.ts';

/** How long between two walks: with all paths hot, with something out of sight, and with some cold. */
const LOCAL_WALKS = { usual: 5 * MINUTE, troubled: 30 * SECOND, cold: 30 * SECOND };
const LINK_WALKS = { usual: 60 * MINUTE, troubled: 5 * MINUTE, cold: 30 * SECOND };
const RESTED_MS = SECOND;

export class FileList {
  /** Newest first. */
  files: LogFile[] = [];
  byPattern = new Map<string, LogFile[]>();
  /** Why a pattern finds less than it should. */
  problems = new Map<string, string>();
  /** The patterns whose files may exist unseen, and so are not new when they appear. */
  outOfReach = new Set<string>();

  readonly #context: ReaderContext;
  readonly #lookout: Lookout;
  readonly #walks: typeof LOCAL_WALKS;
  #hotFiles: LogFile[] = [];
  #hotFolders: string[] = [];
  /** How the hot paths looked before they were last read. */
  #sights = new Map<string, Sight>();
  /** Paths that a walk has just found have no sight yet, so they count as changed once. */
  #hasUnseen = false;
  /** On the monotonic clock. */
  #walkAt = -Infinity;

  constructor(context: ReaderContext) {
    const machine = context.machines.of(context.project);
    this.#context = context;
    this.#lookout = machine.lookout();
    this.#walks = machine.hasLink ? LINK_WALKS : LOCAL_WALKS;
  }

  isStale(): boolean {
    return this.#hasUnseen || this.#isWalkDue() || (this.#hasHotPaths() && this.#lookout.isDue());
  }

  /** Whether one of the project's own patterns matches a file. */
  isOwn({ name }: LogFile): boolean {
    return this.#ownPatterns().some((pattern) =>
      this.byPattern.get(pattern)?.some((file) => file.name === name),
    );
  }

  /** Whether its machine says that a file was written long enough ago to be complete. */
  hasRested({ fullPath }: LogFile): boolean {
    return (this.#sights.get(fullPath)?.restedMs ?? 0) >= RESTED_MS;
  }

  /** `extras` are patterns to match for now, beside the project's own. False if nothing is new. */
  async refresh(extras: string[], isUrgent: boolean, signal: AbortSignal): Promise<boolean> {
    const patterns = [...new Set([...this.#ownPatterns(), ...extras])];
    const before = this.#sights;
    const sights = this.#hasHotPaths()
      ? await this.#lookout.look(this.#hotPaths(), isUrgent)
      : new Map<string, Sight>();
    const hasChanged = (path: string): boolean =>
      sights.get(path)?.stamp !== before.get(path)?.stamp;
    const changed = this.#hotFiles.filter(({ fullPath }) => hasChanged(fullPath));
    this.#sights = sights;
    this.#hasUnseen = false;

    const needsWalk =
      this.#isWalkDue() ||
      this.#hotFolders.some(hasChanged) ||
      changed.some(({ fullPath, identity }) => sights.get(fullPath)?.info?.identity !== identity) ||
      patterns.join() !== [...this.byPattern.keys()].join();
    if (needsWalk) {
      await this.#walk(patterns, signal);
      return true;
    }

    for (const file of changed) Object.assign(file, sights.get(file.fullPath)?.info);
    if (changed.length > 0) this.files.sort((a, b) => b.modifiedAt - a.modifiedAt);
    return changed.length > 0;
  }

  #ownPatterns(): string[] {
    return (this.#context.project.logPatterns ?? []).map(({ pattern }) => pattern);
  }

  #hasHotPaths(): boolean {
    return this.#hotFolders.length > 0;
  }

  #hotPaths(): string[] {
    return [...this.#hotFiles.map(({ fullPath }) => fullPath), ...this.#hotFolders];
  }

  #isWalkDue(): boolean {
    return this.#context.clock.monotonic() >= this.#walkAt;
  }

  async #walk(patterns: string[], signal: AbortSignal): Promise<void> {
    const { clock, machines, project } = this.#context;
    const startedAt = clock.monotonic();
    const options = { signal, known: (path: string) => this.#sights.get(path)?.info };
    const byPattern = new Map<string, LogFile[]>();
    const problems = new Map<string, string>();
    const outOfReach = new Set<string>();
    const folders: string[] = [];

    for (const pattern of patterns) {
      const found = await findLogFiles(machines, project, pattern, options);
      // What has been compressed no longer grows.
      const growing = found.files.filter(({ name }) => !isPacked(name));
      byPattern.set(pattern, growing);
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

    const hasCold = this.#chooseHotPaths(folders);
    const state = hasCold ? 'cold' : problems.size > 0 ? 'troubled' : 'usual';
    this.#walkAt = startedAt + this.#walks[state];
  }

  /** A quiet error log comes before the copies of a busy log. Returns whether any path is left cold. */
  #chooseHotPaths(walked: string[]): boolean {
    const { mostPaths } = this.#lookout;
    const files = [...new Set([...latestOfEachSeries(this.files), ...this.files])];
    this.#hotFiles = files.slice(0, mostPaths);

    const parents = this.#hotFiles.map(({ fullPath }) => posix.dirname(fullPath));
    const folders = [...new Set([...parents, ...walked])];
    this.#hotFolders = folders.slice(0, mostPaths);
    this.#hasUnseen = this.#hotPaths().some((path) => !this.#sights.has(path));
    return Math.max(files.length, folders.length) > mostPaths;
  }
}
