import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { decodeText, encodeOver, isBinary } from './decoding.ts';
import { codeOf, explainStorageError, JeevesError } from './errors.ts';
import { formatBytes } from './text.ts';

export const PRIVATE_FILE = 0o600;
const PRIVATE_FOLDER = 0o700;
const LARGEST_TEXT_FILE = 16 * 1024 * 1024;

export function makePrivateFolder(path: string): void {
  try {
    fs.mkdirSync(path, { recursive: true, mode: PRIVATE_FOLDER });
  } catch (error) {
    throw explainStorageError(error, path);
  }
}

interface WriteOptions {
  mode?: number;
  /** Off for files that can be rebuilt, where waiting for the disk would only cost time. */
  flush?: boolean;
}

/** Replaces a file in one step, so that no reader and no crash ever meets half of it. */
export function writeFileAtomic(
  path: string,
  content: string | Uint8Array,
  { mode = PRIVATE_FILE, flush = true }: WriteOptions = {},
): void {
  // A config that links into someone's dotfiles should stay a link.
  const target = fs.existsSync(path) ? fs.realpathSync.native(path) : path;
  const draft = `${target}.${randomBytes(4).toString('hex')}.tmp`;
  makePrivateFolder(dirname(target));
  try {
    fs.writeFileSync(draft, content, { mode, flush, flag: 'wx' });
    fs.renameSync(draft, target);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw explainStorageError(error, path);
  }
}

/** A small file's text, however it was saved. Undefined when there is no such file. */
export function readTextFile(path: string): string | undefined {
  let bytes: Buffer;
  try {
    const stats = fs.statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile()) throw new JeevesError('NOT_A_FILE', `${path} is not a plain file.`);
    if (stats.size > LARGEST_TEXT_FILE) {
      const limit = formatBytes(LARGEST_TEXT_FILE);
      throw new JeevesError('FILE_TOO_LARGE', `${path} is larger than ${limit}. Shorten it.`);
    }
    bytes = fs.readFileSync(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }

  if (isBinary(bytes)) {
    throw new JeevesError('BINARY_FILE', `${path} is a binary file. Save it as plain text.`);
  }
  return decodeText(bytes);
}

/** Replaces a text file that people edit by hand, and keeps its BOM and its line ends. */
export function rewriteTextFile(path: string, text: string): void {
  const saved = stampOf(path) ? fs.readFileSync(path) : undefined;
  writeFileAtomic(path, encodeOver(saved, text, path));
}

export function isFolder(path: string): boolean {
  try {
    return fs.statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** Changes whenever the file does. Empty when there is no such file. */
export function stampOf(path: string): string {
  try {
    const stats = fs.statSync(path, { throwIfNoEntry: false });
    return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : '';
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return '';
    throw error;
  }
}

/** A reader that follows edits to a file, and parses it again only when it has changed. */
export function liveFile<T>(path: string, parse: (text: string | undefined) => T): () => T {
  let cached: { stamp: string; value: T } | undefined;
  return () => {
    const stamp = stampOf(path);
    if (cached?.stamp !== stamp) cached = { stamp, value: parse(readTextFile(path)) };
    return cached.value;
  };
}
