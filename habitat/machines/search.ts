// Searches a project with ripgrep, where its files are: on this machine or behind a bridge.
import { posix, relative } from 'node:path';
import { SECOND } from '../core/base/clock.ts';
import { JeevesError } from '../core/base/errors.ts';
import { isInside, isSecretPath, realPathOf } from '../core/base/paths.ts';
import type { CommandResult } from '../core/base/processes.ts';
import { clip, stripColours, type Encoding } from '../core/base/text.ts';
import { withPlainForms } from '../core/base/typing.ts';
import type { FileSource } from '../core/base/file-source.ts';
import { shellQuote } from '../git/run.ts';
import { textEncodingOf } from './pages.ts';
import { isMatch, searchByWalking } from './search-walk.ts';

export interface SearchRequest {
  pattern: string;
  /** Relative to the source. */
  path: string;
  caseSensitive: boolean;
  maxResults: number;
  maxCharacters?: number;
  /** One of ripgrep's types, or a file extension. */
  fileType?: string;
  mask(line: string, file: string): string;
  signal?: AbortSignal;
}

export interface Match {
  file: string;
  line: number;
  content: string;
}

export interface Found {
  matches: Match[];
  /** Why the search did not see everything. */
  note?: string;
}

const TIMEOUT_MS = 30 * SECOND;
const RESULT_CHARACTERS = 14_000;
const LONGEST_MATCH = 300;
/** Matches in secret files are dropped afterwards, and must not crowd out the others. */
const SPARE_LINES = 2000;
const FLAGS = [
  '--no-config',
  '--no-messages',
  '--hidden',
  '--iglob=!.git',
  '--crlf',
  '--sort=path',
  '--max-columns=1000',
  '--max-columns-preview',
  '--color=never',
  '--no-heading',
  '--with-filename',
  '--null',
  '--line-number',
];
/** What those flags make of a match. Ripgrep's JSON would hold a long line whole. */
const MATCH = /([^\0]*)\0(\d+):([^\n]*)\n/g;

export async function search(
  source: FileSource,
  asked: SearchRequest,
): Promise<Found & { truncated: boolean }> {
  const request = { ...asked, pattern: withPlainForms(asked.pattern) };
  const { path } = request;
  const info = await source.stat(path);
  if (!info) throw new JeevesError('FILE_NOT_FOUND', `${path} does not exist. Check the path.`);
  const encoding = info.isDirectory
    ? 'utf-8'
    : textEncodingOf(await source.read(path, 0, 4096), path, info.size);

  const found =
    (await searchWithRipgrep(source, request, encoding)) ??
    (await searchByWalking(source, request, info));

  const visible: Match[] = [];
  for (const match of found.matches) {
    const shown = masked(match, request);
    if (shown && visible.push(shown) > request.maxResults) break;
  }

  let room = request.maxCharacters ?? RESULT_CHARACTERS;
  const matches = visible
    .slice(0, request.maxResults)
    .map((match) => ({ ...match, content: clip(match.content.trimEnd(), LONGEST_MATCH) }))
    .filter(({ file, content }) => (room -= file.length + content.length + 30) >= 0);

  const truncated = matches.length < visible.length || found.note !== undefined;
  return { ...found, matches, truncated };
}

/** A line that matches only inside a secret is left out, or a search could spell the secret out. */
function masked(match: Match, request: SearchRequest): Match | undefined {
  const line = stripColours(match.content);
  const content = request.mask(line, match.file);
  return content === line || isMatch(content, request) ? { ...match, content } : undefined;
}

/** Undefined where ripgrep cannot be run. */
async function searchWithRipgrep(
  source: FileSource,
  request: SearchRequest,
  encoding: Encoding,
): Promise<Found | undefined> {
  const mostLines = request.maxResults + SPARE_LINES;
  const command = await commandFor(source, request, encoding, mostLines);

  let result: CommandResult;
  try {
    const options = { signal: request.signal, timeoutMs: TIMEOUT_MS, maxOutputBytes: 8e6 };
    result = await source.run(command, options);
  } catch (error) {
    // A bridge may be read-only. If it is down instead, the walk will say so.
    if (source.localRoot || !(error instanceof JeevesError)) throw error;
    return undefined;
  }
  if (result.exitCode === 127) return undefined;

  const all = [...result.stdout.matchAll(MATCH)];
  const complaint = result.stderr.trim() || result.stdout.trim();
  if (all.length === 0 && complaint && !/No files were searched|WARNING: stopped/.test(complaint)) {
    const message = `${clip(complaint, 400)}\nThe pattern is a regular expression: escape ( [ { with \\.`;
    throw new JeevesError('INVALID_INPUT', message);
  }

  const matches = all
    .filter(([, file = '']) => !isSecretPath(file))
    .map(([, file = '', line, content = '']) => ({
      // A warning about a binary file can stand before the name.
      file: posix.normalize(file.replace(/^.*\n(?=\.\/)/s, '')),
      line: Number(line),
      content,
    }));

  if (result.timedOut)
    return { matches, note: 'The search was stopped after 30 s. Narrow the path.' };
  if (all.length >= mostLines)
    return { matches, note: 'There are more matches. Narrow the search.' };
  return { matches };
}

async function commandFor(
  source: FileSource,
  request: SearchRequest,
  encoding: Encoding,
  mostLines: number,
): Promise<string> {
  const { pattern, path, caseSensitive, fileType, maxResults } = request;
  const args = [
    ...FLAGS,
    `--encoding=${encoding === 'utf-8' ? 'auto' : encoding}`,
    `--max-count=${maxResults + 1}`,
    caseSensitive ? '--case-sensitive' : '--ignore-case',
    ...closedGlobs(source),
    ...spellingsOf(pattern).map((spelling) => `--regexp=${spelling}`),
  ];
  // A home folder that is itself a repository often ignores everything in it.
  if (path === '.') args.push('--no-ignore-parent');
  if (fileType) args.push(`--type-add=${fileType}:*.${fileType}`, `--type=${fileType}`);
  args.push('--', path === '.' ? './' : `./${path}`);

  const bundled = source.localRoot && (await bundledRipgrep());
  const fallback = bundled ? `rg=${shellQuote(bundled)}` : 'exit 127';
  return (
    `rg=$(command -v rg) || ${fallback}; command -v head >/dev/null || exit 127; ` +
    `"$rg" ${args.map(shellQuote).join(' ')} </dev/null | head -n ${mostLines}`
  );
}

/** The pattern, and the same with accents as the single bytes that a Latin-1 file has for them. */
function spellingsOf(pattern: string): string[] {
  if (pattern.includes('[')) return [pattern];
  const latin1 = pattern.replace(
    /(?<!\\)[\u00a1-\u00ff]/g,
    (letter) => `(?-u:\\x${letter.charCodeAt(0).toString(16)})`,
  );
  // Only where it is not the tail of some UTF-8 character, or the head of one.
  return latin1 === pattern
    ? [pattern]
    : [pattern, `(?:^|[[:ascii:]])(?:${latin1})(?:[[:ascii:]]|$)`];
}

function closedGlobs({ localRoot, closed = [] }: FileSource): string[] {
  if (!localRoot) return [];
  const root = realPathOf(localRoot);
  return closed
    .filter((path) => isInside(root, path))
    .map((path) => `--iglob=!/${relative(root, path).replace(/[^\w/.-]/gu, '\\$&')}`);
}

/** npm installs it only on the platforms that it was built for. */
function bundledRipgrep(): Promise<string | undefined> {
  return import('@vscode/ripgrep').then(
    ({ rgPath }) => rgPath,
    () => undefined,
  );
}
