// Rotation renames a log, or copies it and truncates the original. Either way, what had been read
// turns up under another name, and has to be recognised there.
import { posix } from 'node:path';
import { findLogFiles, type LogFile } from '../files.ts';
import { isPacked } from '../series.ts';
import { continues, markAt, MARK_BYTES, type FileCursor } from './file-cursor.ts';
import type { ReaderContext } from './reader.ts';

const MOST_CANDIDATES = 10;

/** `logs/app` for `logs/app.log`. */
function stemOf(name: string): string {
  return name.slice(0, name.length - posix.extname(name).length);
}

/** A pattern that matches just this name. */
export function literalPattern(name: string): string {
  return name.replace(/[*?[\]{}()\\]/g, '?');
}

/** A pattern that matches whatever a log may have been rotated to. */
export function namesakesOf(name: string): string {
  return `${literalPattern(stemOf(name))}*`;
}

/** As `app.log.1`, `app.1.log` and `app-2030-01-07.log` are named after `app.log`. */
export function isNamedAfter(name: string, original: string): boolean {
  if (name.startsWith(original)) return name !== original;
  const stem = stemOf(original);
  return name.startsWith(stem) && /^[._-]\d/.test(name.slice(stem.length));
}

/** Where what a cursor was reading has gone: the same file under a new name, or a copy of it. */
export async function findRotated(
  { machines, project }: ReaderContext,
  identity: string,
  cursor: FileCursor,
): Promise<LogFile | undefined> {
  const { files } = await findLogFiles(machines, project, namesakesOf(cursor.name));
  const others = files.filter(({ name }) => name !== cursor.name && !isPacked(name));

  // A disk hands a deleted file's identity to the next new one, so the content has to agree too.
  const renamed = others.find((file) => file.identity === identity);
  if (renamed && (await continues(renamed, cursor))) return renamed;
  if (cursor.offset === 0) return undefined;

  const copies = others.filter(({ name }) => isNamedAfter(name, cursor.name));
  for (const copy of copies.slice(0, MOST_CANDIDATES)) {
    if (await continues(copy, cursor)) return copy;
  }
  return undefined;
}

/** For a file that is new: where to go on from, if it is a copy of one that has been read. */
export async function inheritedCursor(
  file: LogFile,
  known: FileCursor[],
  files: LogFile[],
): Promise<FileCursor | undefined> {
  for (const original of known) {
    const { name, offset, mark } = original;
    // A new file of the same name may open with the same few words, which proves nothing.
    const isRelated = name === file.name ? offset >= MARK_BYTES : isNamedAfter(file.name, name);
    if (!isRelated || offset === 0) continue;
    if (await continues(file, original)) return { name: file.name, offset, mark };

    const source = files.find((other) => other.name === name && other !== file);
    const isBeingCopied =
      source &&
      file.size >= MARK_BYTES &&
      file.size < offset &&
      (await markAt(file, file.size)) === (await markAt(source, file.size));
    if (isBeingCopied) return { name: file.name, offset, mark, isCopy: true };
  }
  return undefined;
}
