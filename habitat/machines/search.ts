// A project's machine finds the matching lines. Here they are made fit to show, with no secret.
import { runInNewContext } from 'node:vm';
import { HEAD_BYTES } from '../core/base/decoding.ts';
import { codeOf, fileNotFound, JeevesError } from '../core/base/errors.ts';
import type { FileSource, Found, LineQuery, Match } from '../core/base/file-source.ts';
import { isSecretPath } from '../core/base/paths.ts';
import { clip, stripColours } from '../core/base/text.ts';
import { withPlainForms } from '../core/base/typing.ts';
import { refuseBinary } from './pages.ts';

interface SearchRequest extends Omit<LineQuery, 'isTextFile' | 'maxMatches' | 'maxPerFile'> {
  maxResults: number;
  maxCharacters?: number;
  mask(line: string, file: string): string;
}

const RESULT_CHARACTERS = 14_000;
const LONGEST_MATCH = 300;
/** Matches in secret files are dropped afterwards, and must not crowd out the others. */
const SPARE_MATCHES = 2000;
const MATCH_TIMEOUT_MS = 1000;

export async function search(
  source: FileSource,
  asked: SearchRequest,
): Promise<Found & { truncated: boolean }> {
  const request = { ...asked, pattern: withPlainForms(asked.pattern) };
  const { path, maxResults } = request;
  const info = await source.stat(path);
  if (!info) throw fileNotFound(path);
  if (!info.isDirectory) refuseBinary(await source.read(path, 0, HEAD_BYTES), path, info.size);

  const found = await source.findLines({
    ...request,
    isTextFile: !info.isDirectory,
    maxMatches: maxResults + SPARE_MATCHES,
    maxPerFile: maxResults + 1,
  });
  const visible: Match[] = [];
  for (const match of found.matches) {
    const shown = !isSecretPath(match.file) && masked(match, request);
    if (shown && visible.push(shown) > maxResults) break;
  }

  let room = request.maxCharacters ?? RESULT_CHARACTERS;
  const matches = visible
    .slice(0, maxResults)
    .map((match) => ({ ...match, content: clip(match.content.trimEnd(), LONGEST_MATCH) }))
    .filter(({ file, content }) => (room -= file.length + content.length + 30) >= 0);

  const truncated = matches.length < visible.length || found.note !== undefined;
  return { ...found, matches, truncated };
}

/** A line that matches only inside a secret is left out, or a search could spell the secret out. */
function masked(match: Match, request: SearchRequest): Match | undefined {
  const line = stripColours(match.content).replaceAll('\0', '');
  const content = request.mask(line, match.file);
  return content === line || isMatch(content, request) ? { ...match, content } : undefined;
}

/** False too for a pattern that JavaScript does not understand. */
function isMatch(line: string, { pattern, caseSensitive }: SearchRequest): boolean {
  const test = (): boolean => new RegExp(pattern, caseSensitive ? '' : 'i').test(line);
  try {
    // Unlike ripgrep's, this engine can backtrack for ever, and only a script can be timed out.
    return runInNewContext('test()', { test }, { timeout: MATCH_TIMEOUT_MS }) as boolean;
  } catch (error) {
    if (codeOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') return false;
    throw new JeevesError('INVALID_INPUT', 'That pattern is too slow to match. Use a simpler one.');
  }
}
