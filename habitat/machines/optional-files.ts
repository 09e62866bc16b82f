// Reading files that a project may or may not have.
import { parse, type ParseError } from 'jsonc-parser';
import { unlessFailsWith } from '../core/base/errors.ts';
import type { FileSource } from '../core/base/file-source.ts';
import { readPage } from './pages.ts';

const LARGEST_JSON = 200_000;

/** A file that is absent, binary or closed is left out. A bridge that is down is a failure. */
const SKIPPED = [
  'FILE_NOT_FOUND',
  'NOT_A_FILE',
  'NOT_A_DIRECTORY',
  'BINARY_FILE',
  'PERMISSION_DENIED',
  'OUTSIDE_ALLOWED_PATH',
];

/** The start of a text file, with a mark where it was cut. */
export async function readStart(
  source: FileSource,
  path: string,
  maxCharacters: number,
): Promise<string | undefined> {
  const reading = readPage(source, path, { maxCharacters, limit: Infinity });
  const page = await unlessFailsWith(SKIPPED, reading);
  const text = page?.content.trim();
  return page?.hasMore || page?.note
    ? `${text}\n[Cut here. read_file ${path} has the rest.]`
    : text;
}

/** The object in a JSON file, unless the file is broken. */
export async function readJson(
  source: FileSource,
  path: string,
): Promise<Record<string, unknown> | undefined> {
  const text = (await readStart(source, path, LARGEST_JSON)) ?? '';
  const errors: ParseError[] = [];
  try {
    const value: unknown = parse(text, errors, { allowTrailingComma: true });
    // In a broken file, the keys of `env` could turn up anywhere.
    const isObject = errors.length === 0 && typeof value === 'object' && !Array.isArray(value);
    return isObject && value !== null ? (value as Record<string, unknown>) : undefined;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

export async function namesIn(source: FileSource, folder: string): Promise<string[]> {
  const entries = (await unlessFailsWith(SKIPPED, source.list(folder))) ?? [];
  return entries.map(({ name }) => name).sort();
}
