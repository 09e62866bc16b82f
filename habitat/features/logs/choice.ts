// Which of a pattern's files to read. Whatever is not read is named, so that an answer with no
// errors in it never stands for a file that nobody opened.
import { DAY } from '../../core/base/clock.ts';
import type { Period } from '../../core/base/period.ts';
import type { LogFile } from './files.ts';
import { isPacked, seriesOf } from './series.ts';

interface Choice {
  chosen: LogFile[];
  leftOut: LogFile[];
}

/** Rotated copies are read as far back as this from the newest line, unless a period says otherwise. */
const LATELY_MS = 7 * DAY;
const MOST_FILES = 100;

/** `files` are newest first. The others of its series are older, and so not worth a mention. */
export function chooseNewest(files: LogFile[]): Choice {
  const newest = files.find(({ name }) => !isPacked(name)) ?? files[0];
  const inUse = latestOfEachSeries(files).filter(
    ({ name }) => seriesOf(name) !== seriesOf(newest?.name ?? ''),
  );
  return { chosen: newest ? [newest] : [], leftOut: inUse };
}

/** The latest file of each series, however old, and the copies that were written lately. */
export function chooseRecent(files: LogFile[], { since, until }: Period = {}): Choice {
  const inUse = new Set(latestOfEachSeries(files));
  const end = Math.min(until ?? Infinity, files[0]?.modifiedAt ?? 0);
  const copies = files
    .filter((file) => !inUse.has(file) && file.modifiedAt >= (since ?? end - LATELY_MS))
    .sort((a, b) => Math.abs(a.modifiedAt - end) - Math.abs(b.modifiedAt - end));

  // Empty files cost nothing, so they take no other's place.
  const wanted = [...inUse, ...copies];
  const tooMany = new Set(wanted.filter(({ size }) => size > 0).slice(MOST_FILES));
  const chosen = new Set(wanted.filter((file) => !tooMany.has(file)));
  const couldMatter = ({ modifiedAt }: LogFile): boolean => modifiedAt >= (since ?? -Infinity);
  return {
    chosen: files.filter((file) => chosen.has(file)),
    leftOut: files.filter((file) => !chosen.has(file) && couldMatter(file)),
  };
}

/** A copy can be a moment newer than the log that it was made of, so the log's own name comes first. */
export function latestOfEachSeries(files: LogFile[]): LogFile[] {
  return [...Map.groupBy(files, ({ name }) => seriesOf(name))].flatMap(
    ([series, its]) => its.find(({ name }) => name === series) ?? its.slice(0, 1),
  );
}
