// The search of last resort, for a bridge that runs no commands or a machine without ripgrep.
import { posix } from 'node:path';
import { runInNewContext } from 'node:vm';
import { codeOf, JeevesError, messageOf } from '../core/base/errors.ts';
import { isSecretPath } from '../core/base/paths.ts';
import { decodeText } from '../core/base/text.ts';
import type { FileInfo, FileSource } from '../core/base/file-source.ts';
import { readBytes } from './pages.ts';
import type { Found, Match, SearchRequest } from './search.ts';

const MOST_ENTRIES = 1000;
const LARGEST_FILE = 1024 * 1024;
const MOST_BYTES = 16 * 1024 * 1024;
const MATCH_TIMEOUT_MS = 1000;
const SKIPPED_FOLDERS = new Set(['.git', 'node_modules', '.venv', 'venv', '__pycache__']);
const UNREADABLE = new Set([
  'PERMISSION_DENIED',
  'OUTSIDE_ALLOWED_PATH',
  'FILE_NOT_FOUND',
  'NOT_A_FILE',
]);

export async function searchByWalking(
  source: FileSource,
  request: SearchRequest,
  start: FileInfo,
): Promise<Found> {
  const expression = compile(request);
  const matches: Match[] = [];
  const queue = [{ path: request.path, isDirectory: start.isDirectory }];
  let bytes = 0;
  let isPartial = false;

  for (const [index, { path, isDirectory }] of queue.entries()) {
    request.signal?.throwIfAborted();
    isPartial ||= index >= MOST_ENTRIES || bytes > MOST_BYTES;
    if (index >= MOST_ENTRIES || bytes > MOST_BYTES || matches.length > request.maxResults) break;

    try {
      if (isDirectory) {
        queue.push(...(await childrenOf(source, path, request.fileType)));
        continue;
      }
      const info = await source.stat(path);
      if (!info || info.isDirectory) continue;

      isPartial ||= info.size > LARGEST_FILE;
      const content = await readBytes(source, path, Math.min(info.size, LARGEST_FILE));
      bytes += content.length;
      matches.push(...matchesIn(path, decodeText(content) ?? '', expression, request.maxResults));
    } catch (error) {
      if (!UNREADABLE.has(codeOf(error) ?? '')) throw error;
    }
  }

  const note =
    'ripgrep cannot run there, so the search saw at most 1,000 files and 1 MB of each. ' +
    'Narrow the path.';
  return { matches, ...(isPartial && { note }) };
}

async function childrenOf(
  source: FileSource,
  folder: string,
  fileType: string | undefined,
): Promise<{ path: string; isDirectory: boolean }[]> {
  return (await source.list(folder))
    .filter(({ name, isDirectory }) =>
      isDirectory ? !SKIPPED_FOLDERS.has(name) : !fileType || name.endsWith(`.${fileType}`),
    )
    .map(({ name, isDirectory }) => ({ path: posix.join(folder, name), isDirectory }))
    .filter(({ path }) => !isSecretPath(path))
    .sort((a, b) => (a.path < b.path ? -1 : 1))
    .slice(0, MOST_ENTRIES);
}

/** False too for a pattern that only ripgrep understands. */
export function isMatch(line: string, request: SearchRequest): boolean {
  let expression: RegExp;
  try {
    expression = compile(request);
  } catch {
    return false;
  }
  return matchesIn('', line, expression, 0).length > 0;
}

function compile({ pattern, caseSensitive }: SearchRequest): RegExp {
  try {
    return new RegExp(pattern, caseSensitive ? '' : 'i');
  } catch (error) {
    throw new JeevesError('INVALID_INPUT', `${messageOf(error)}. Escape ( [ { with \\.`);
  }
}

function matchesIn(file: string, text: string, expression: RegExp, most: number): Match[] {
  const find = (): Match[] =>
    text
      .split('\n')
      .flatMap((content, index) =>
        expression.test(content) ? { file, line: index + 1, content } : [],
      )
      .slice(0, most + 1);
  try {
    // Unlike ripgrep's, this engine can backtrack for ever, and only a script can be timed out.
    return runInNewContext('find()', { find }, { timeout: MATCH_TIMEOUT_MS }) as Match[];
  } catch (error) {
    if (codeOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new JeevesError('INVALID_INPUT', 'That pattern is too slow to match. Use a simpler one.');
  }
}
