// What changed in a checkout. Secret files are named at most: their content never leaves git.
import { posix } from 'node:path';
import { MINUTE } from '../core/base/clock.ts';
import { codeOf, JeevesError, messageOf } from '../core/base/errors.ts';
import { isSecretPath } from '../core/base/paths.ts';
import { clip, plural } from '../core/base/text.ts';
import type { FileSource } from '../core/base/file-source.ts';
import { gitIn, readGit } from './run.ts';

export interface Commit {
  hash: string;
  date: string;
  author: string;
  subject: string;
}

export interface HistoryQuery {
  /** A commit, a branch, or a range such as `v1..main`. */
  ref?: string;
  path?: string;
  /** A date, or a phrase that git knows, such as "yesterday" or "3 days ago". */
  since?: string;
  limit?: number;
  signal?: AbortSignal;
}

export interface Changes {
  files: string[];
  diff: string;
  /** Changed files that may hold secrets, and so are not in `diff`. */
  withheld?: string[];
  note?: string;
}

const DEFAULT_COMMITS = 20;
const MOST_FILES = 200;
const LARGEST_DIFF = 40_000;
const TIME_UNITS = ['second', 'minute', 'hour', 'day', 'week', 'month', 'year'];
const EMPTY_TREE = ['hash-object', '-t', 'tree', '/dev/null'];

/** `--relative` keeps a project that is one folder of a larger repository to that folder. */
const DIFF = [
  'diff',
  '--no-ext-diff',
  '--no-textconv',
  '--no-color',
  '--relative',
  '--submodule=short',
  '--ignore-submodules=dirty',
];

export async function gitLog(
  source: FileSource,
  query: HistoryQuery,
): Promise<{ commits: Commit[]; hasMore: boolean }> {
  const { ref, since, signal, limit = DEFAULT_COMMITS } = query;
  const args = ['log', `--max-count=${limit + 1}`, '--format=%h%x09%cI%x09%an%x09%s'];
  if (since) args.push(`--since=${startOf(since)}`);
  if (ref) args.push(await resolveRange(source, ref, signal));
  args.push('--');
  // At the top of a repository, `.` would hide merges and empty commits.
  if (query.path || !(await source.stat('.git'))) args.push(await pathspecOf(source, query.path));

  const output = await readGit(source, args, { signal }).catch((error: unknown) => {
    if (messageOf(error).includes('does not have any commits yet')) return '';
    throw error;
  });
  const commits = output
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const [hash = '', date = '', author = '', ...subject] = line.split('\t');
      return { hash, date, author: clip(author, 80), subject: clip(subject.join(' '), 200) };
    });
  return { commits: commits.slice(0, limit), hasMore: commits.length > limit };
}

/** The working files against HEAD, a commit or a time; or one end of a range against the other. */
export async function gitDiff(source: FileSource, query: HistoryQuery): Promise<Changes> {
  const { ref = 'HEAD', since, signal } = query;
  if (!since) return changesOf(source, [await resolveRange(source, ref, signal)], query);

  const tip = await resolveCommit(source, ref, signal);
  const args = ['rev-list', '--max-count=1', '--first-parent', `--before=${startOf(since)}`, tip];
  const base = await readGit(source, args, { signal });
  const from = base || (await readGit(source, EMPTY_TREE, { signal }));
  return changesOf(source, query.ref ? [from.trim(), tip] : [from.trim()], query);
}

export async function gitShow(
  source: FileSource,
  query: HistoryQuery,
): Promise<Changes & { commit: Commit & { body?: string } }> {
  const { signal } = query;
  const hash = await resolveCommit(source, query.ref ?? 'HEAD', signal);
  const args = ['log', '--max-count=1', '--format=%P%n%h%n%cI%n%an%n%s%n%b', hash, '--'];
  const [parents = '', short = '', date = '', author = '', subject = '', ...lines] = (
    await readGit(source, args, { signal })
  ).split('\n');

  const body = clip(lines.join('\n').trim(), 4000);
  const parent = parents.split(' ')[0] || (await readGit(source, EMPTY_TREE, { signal })).trim();
  return {
    commit: { hash: short, date, author, subject: clip(subject, 200), ...(body && { body }) },
    ...(await changesOf(source, [parent, hash], query)),
  };
}

export const PULL: string[] = [
  'pull',
  '--ff-only',
  '--no-rebase',
  '--no-autostash',
  '--no-recurse-submodules',
];

/** Moves the branch up to its upstream, and never merges. Returns the commits that came. */
export async function gitPull(source: FileSource, signal?: AbortSignal): Promise<object> {
  const before = await resolveCommit(source, 'HEAD', signal);
  await gitIn(source, PULL, { signal, timeoutMs: 10 * MINUTE });
  const { commits, hasMore } = await gitLog(source, { ref: `${before}..HEAD`, signal });
  if (commits.length === 0) return { pulled: false, message: 'Already up to date.' };
  return { pulled: true, commits, hasMore };
}

async function changesOf(
  source: FileSource,
  ends: string[],
  query: HistoryQuery,
): Promise<Changes> {
  const { signal } = query;
  const scope = await pathspecOf(source, query.path);
  const listing = await readGit(
    source,
    [...DIFF, '--name-only', '--no-renames', '-z', ...ends, '--', scope],
    { signal, maxOutputBytes: 8e6 },
  );
  const changed = listing.split('\0').filter(Boolean);
  const withheld = changed.filter(isSecretPath);
  const open = changed.filter((file) => !isSecretPath(file));
  const files = open.slice(0, MOST_FILES);

  // Only files that were checked are asked for. A file that became a folder would bring all of it.
  const nested = withheld.filter((secret) => files.some((file) => secret.startsWith(`${file}/`)));
  const pathspecs = [
    ...files.map((file) => `:(literal)${file}`),
    ...nested.map((file) => `:(literal,exclude)${file}`),
  ];
  const args = [...DIFF, '--find-renames', ...ends, '--', ...pathspecs];
  const options = { signal, maxOutputBytes: LARGEST_DIFF };
  const diff = files.length > 0 ? await readGit(source, args, options) : '';

  let note: string | undefined;
  if (changed.length === 0) note = 'No tracked file changed.';
  else if (open.length > files.length || Buffer.byteLength(diff) > LARGEST_DIFF) {
    note = `${plural(open.length, 'file')} changed, and the diff was cut. Give a path to see more.`;
  }
  return {
    files,
    diff,
    ...(withheld.length > 0 && { withheld: withheld.slice(0, MOST_FILES) }),
    ...(note && { note }),
  };
}

/** To git a day without a time means that day at this hour, which would miss its morning. */
function startOf(since: string): string {
  const text = since.trim().toLowerCase();
  if (text === 'today') return '00:00';
  if (text === 'yesterday' || /^\d{4}-\d\d-\d\d$/.test(text)) return `${text} 00:00`;

  // Git reads any other text as "now", and would find nothing without saying why.
  const [, count, short = ''] = /^(\d+|last)[ .]?([a-z]+?)s?(?:[ .]ago)?$/.exec(text) ?? [];
  const unit = short && TIME_UNITS.find((name) => name.startsWith(short));
  if (unit) return `${count === 'last' ? 1 : count} ${unit}s ago`;
  if (/^\d{4}-\d\d-\d\d[ t]\d\d:\d\d/.test(text)) return since;
  const message = 'Give since as "today", "yesterday", "3 days ago", a date or an ISO time.';
  throw new JeevesError('INVALID_INPUT', message);
}

/** Asking the source first refuses a path that is secret or outside the project. */
async function pathspecOf(source: FileSource, path = '.'): Promise<string> {
  await source.stat(path);
  return `:(literal)${posix.normalize(path)}`;
}

async function resolveRange(
  source: FileSource,
  ref: string,
  signal?: AbortSignal,
): Promise<string> {
  const [, from, dots, to] = /^(.*?)(\.{2,3})(.*)$/s.exec(ref) ?? [];
  if (!dots) return resolveCommit(source, ref, signal);
  const start = await resolveCommit(source, from || 'HEAD', signal);
  return start + dots + (await resolveCommit(source, to || 'HEAD', signal));
}

/** Only commits pass, because `HEAD:.env` or a blob's hash would show a file under no name. */
async function resolveCommit(
  source: FileSource,
  ref: string,
  signal?: AbortSignal,
): Promise<string> {
  const unknown = new JeevesError(
    'INVALID_INPUT',
    `"${clip(ref, 100)}" names no commit here. Use a hash, a branch, a tag or HEAD~2.`,
  );
  if (!/^[^\s:^-][^\s:]{0,255}$/.test(ref)) throw unknown;

  try {
    const args = ['rev-parse', '--verify', '--quiet', `${ref}^{commit}`];
    return (await readGit(source, args, { signal })).trim();
  } catch (error) {
    const isUnknown = /said: (nothing|error:|no upstream|log for|no such)/;
    throw codeOf(error) === 'GIT_FAILED' && isUnknown.test(messageOf(error)) ? unknown : error;
  }
}
