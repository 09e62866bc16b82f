// Searches a folder on this machine. bridge-go/search.go finds the same lines on another.
import { posix } from 'node:path';
import { SECOND } from '../core/base/clock.ts';
import { JeevesError } from '../core/base/errors.ts';
import type { Found, LineQuery } from '../core/base/file-source.ts';
import { findProgram, runProcess, type Environment } from '../core/base/processes.ts';
import { clip } from '../core/base/text.ts';

const TIMEOUT_MS = 30 * SECOND;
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

/** `skipped` are paths under `root`, relative to it. */
export async function ripgrep(
  query: LineQuery,
  { root, skipped, env }: { root: string; skipped: string[]; env: Environment },
): Promise<Found> {
  const { pattern, path, fileType, maxMatches, signal } = query;
  const program = findProgram('rg', env) ?? (await bundledRipgrep());
  if (!program) throw new JeevesError('SPAWN_FAILED', 'A search needs ripgrep. Install it.');

  const args = [
    ...FLAGS,
    `--max-count=${query.maxPerFile}`,
    query.caseSensitive ? '--case-sensitive' : '--ignore-case',
    ...skipped.map((one) => `--iglob=!/${one.replace(/[^\w/.-]/gu, '\\$&')}`),
    `--regexp=${pattern}`,
  ];
  if (query.isTextFile) args.push('--text');
  // A home folder that is itself a repository often ignores everything in it.
  if (path === '.') args.push('--no-ignore-parent');
  if (fileType) {
    // The system's ripgrep may be older, and know fewer types.
    const globs = await globsOfType(fileType);
    args.push(...globs.map((glob) => `--type-add=${fileType}:${glob}`), `--type=${fileType}`);
  }
  args.push('--', path === '.' ? './' : `./${path}`);

  // Ripgrep has no limit on all files together, so `head` ends it.
  const script = `"$0" "$@" | PATH="$PATH:/usr/bin:/bin" head -n ${maxMatches}`;
  const options = { cwd: root, env, signal, timeoutMs: TIMEOUT_MS, maxOutputBytes: 8e6 };
  const result = await runProcess('/bin/sh', ['-c', script, program, ...args], options);

  const matches = [...result.stdout.matchAll(MATCH)].map(([, file = '', line, content = '']) => ({
    // A warning about a binary file can stand before the name.
    file: posix.normalize(file.replace(/^.*\n(?=\.\/)/s, '')),
    line: Number(line),
    content,
  }));
  const complaint = matches.length === 0 && (result.stderr.trim() || result.stdout.trim());
  if (complaint && !/No files were searched|WARNING: stopped/.test(complaint)) {
    const message = `${clip(complaint, 400)}\nThe pattern is a regular expression: escape ( [ { with \\.`;
    throw new JeevesError('INVALID_INPUT', message);
  }

  if (result.timedOut) {
    return { matches, note: 'The search was stopped after 30 s. Narrow the path.' };
  }
  if (matches.length < maxMatches) return { matches };
  return { matches, note: 'There are more matches. Narrow the search.' };
}

/** The names that a file type stands for: `ts` is also `*.tsx`, and `rust` is `*.rs`. */
export async function globsOfType(fileType: string): Promise<string[]> {
  const program = await bundledRipgrep();
  const listing = program && (await runProcess(program, ['--type-list'], { env: {} })).stdout;
  const line = listing?.split('\n').find((one) => one.startsWith(`${fileType}: `));
  return [`*.${fileType}`, ...(line?.split(/[:,] /).slice(1) ?? [])];
}

/** npm installs it only on the platforms that it was built for. */
function bundledRipgrep(): Promise<string | undefined> {
  return import('@vscode/ripgrep').then(
    ({ rgPath }) => rgPath,
    () => undefined,
  );
}
