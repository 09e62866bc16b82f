// What changed in a checkout. A secret file may be named, but its content is never shown.
import { posix } from 'node:path';
import { MINUTE } from '../core/base/clock.ts';
import { codeOf, JeevesError, messageOf } from '../core/base/errors.ts';
import type { FileSource } from '../core/base/file-source.ts';
import { isSecretPath } from '../core/base/paths.ts';
import { clip, plural } from '../core/base/text.ts';
import { gitAt, type Git, type GitOptions } from './run.ts';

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
  checkout: FileSource,
  query: HistoryQuery,
): Promise<{ commits: Commit[]; hasMore: boolean }> {
  const { ref, since, signal, limit = DEFAULT_COMMITS } = query;
  const git = gitAt({ checkout, signal });
  const args = ['log', `--max-count=${limit + 1}`, '--format=%h%x09%cI%x09%an%x09%s'];
  if (since) args.push(`--since=${startOf(since)}`);
  if (ref) args.push(await resolveRange(git, ref));
  args.push('--');
  // At the top of a repository, `.` would hide merges and empty commits.
  if (query.path || !(await checkout.stat('.git')))
    args.push(await pathspecOf(checkout, query.path));

  const output = await git(args).catch((error: unknown) => {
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
export async function gitDiff(checkout: FileSource, query: HistoryQuery): Promise<Changes> {
  const { ref = 'HEAD', since, signal } = query;
  const git = gitAt({ checkout, signal });
  if (!since) return changesOf(checkout, [await resolveRange(git, ref)], query);

  const tip = await resolveCommit(git, ref);
  const args = ['rev-list', '--max-count=1', '--first-parent', `--before=${startOf(since)}`, tip];
  const base = await git(args);
  const from = base || (await git(EMPTY_TREE));
  return changesOf(checkout, query.ref ? [from.trim(), tip] : [from.trim()], query);
}

export async function gitShow(
  checkout: FileSource,
  query: HistoryQuery,
): Promise<Changes & { commit: Commit & { body?: string } }> {
  const git = gitAt({ checkout, signal: query.signal });
  const hash = await resolveCommit(git, query.ref ?? 'HEAD');
  const args = ['log', '--max-count=1', '--format=%P%n%h%n%cI%n%an%n%s%n%b', hash, '--'];
  const [parents = '', short = '', date = '', author = '', subject = '', ...lines] = (
    await git(args)
  ).split('\n');

  const body = clip(lines.join('\n').trim(), 4000);
  const parent = parents.split(' ')[0] || (await git(EMPTY_TREE)).trim();
  return {
    commit: { hash: short, date, author, subject: clip(subject, 200), ...(body && { body }) },
    ...(await changesOf(checkout, [parent, hash], query)),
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
export async function gitPull(checkout: FileSource, signal?: AbortSignal): Promise<object> {
  const before = await resolveCommit(gitAt({ checkout, signal }), 'HEAD');
  await gitAt({ checkout, signal, mayWrite: true })(PULL, { timeoutMs: 10 * MINUTE });
  const { commits, hasMore } = await gitLog(checkout, { ref: `${before}..HEAD`, signal });
  if (commits.length === 0) return { pulled: false, message: 'Already up to date.' };
  return { pulled: true, commits, hasMore };
}

async function changesOf(
  checkout: FileSource,
  ends: string[],
  query: HistoryQuery,
): Promise<Changes> {
  const git = gitAt({ checkout, signal: query.signal });
  const scope = await pathspecOf(checkout, query.path);
  const listing = await git([...DIFF, '--name-only', '--no-renames', '-z', ...ends, '--', scope], {
    maxOutputBytes: 8e6,
  });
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
  const diff = files.length > 0 ? await git(args, { maxOutputBytes: LARGEST_DIFF }) : '';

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

/** Git takes a day without a time as that day at the present hour, and would miss its morning. */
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

/** The stat refuses a path that is secret or outside the project. */
async function pathspecOf(checkout: FileSource, path = '.'): Promise<string> {
  await checkout.stat(path);
  return `:(literal)${posix.normalize(path)}`;
}

async function resolveRange(git: Git<GitOptions>, ref: string): Promise<string> {
  const [, from, dots, to] = /^(.*?)(\.{2,3})(.*)$/s.exec(ref) ?? [];
  if (!dots) return resolveCommit(git, ref);
  const start = await resolveCommit(git, from || 'HEAD');
  return start + dots + (await resolveCommit(git, to || 'HEAD'));
}

/** Only commits pass, because `HEAD:.env` or a blob's hash would show a file under no name. */
async function resolveCommit(git: Git<GitOptions>, ref: string): Promise<string> {
  const unknown = new JeevesError(
    'INVALID_INPUT',
    `"${clip(ref, 100)}" names no commit here. Use a hash, a branch, a tag or HEAD~2.`,
  );
  if (!/^[^\s:^-][^\s:]{0,255}$/.test(ref)) throw unknown;

  try {
    const args = ['rev-parse', '--verify', '--quiet', `${ref}^{commit}`];
    return (await git(args)).trim();
  } catch (error) {
    const isUnknown = /said: (nothing|error:|no upstream|log for|no such)/;
    throw codeOf(error) === 'GIT_FAILED' && isUnknown.test(messageOf(error)) ? unknown : error;
  }
}
