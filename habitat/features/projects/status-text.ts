// How a project's status reads on a phone.
import { formatDuration } from '../../core/base/clock.ts';
import { codeBlock, escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import { clip, collapseSpaces, formatBytes, plural } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { GitState } from '../../git/state.ts';
import type { Machine } from '../../machines/machine.ts';
import { hasLogs } from '../logs/index.ts';
import type { ProjectStatus, StatusFile } from './status.ts';

export interface Report {
  project: Project;
  machine: Machine;
  status: Partial<ProjectStatus>;
  /** Markdown: up or down and since when, and then the open incidents. */
  standing: { headline: string; incidents: string[] };
  /** Markdown lines from other features, such as CI. */
  extras: string[];
  now: number;
}

const EXCERPT_LINES = 8;
const EXCERPT_CHARACTERS = 500;
const LISTED_LOGS = 3;

export function titleOf({ id, name }: Project): string {
  const title = `**${escapeMarkdown(clip(collapseSpaces(name), 60))}**`;
  return name === id ? title : `${title} (${escapeMarkdown(id)})`;
}

/** How it stands, one line of facts, and whatever needs attention. */
export function describeBriefly(report: Report): string[] {
  return [report.standing.headline, ...briefFacts(report)];
}

export function describeFully(report: Report): string[] {
  const { headline, incidents } = report.standing;
  return [headline, ...incidents, '', ...fullFacts(report)];
}

function briefFacts({ status, extras, now }: Report): string[] {
  const { problem, git, statusFile, recentLogs } = status;
  if (problem) return [warning(problem), ...extras];

  const state = git && 'branch' in git ? git : undefined;
  const log = recentLogs?.[0];
  const facts = [
    state && describeBranch(state),
    log && `log ${ago(log.mtime, now)}`,
    !log && state?.lastCommit && `commit ${ago(state.lastCommit.date, now)}`,
    statusFile && 'age' in statusFile && `status ${statusFile.age} ago`,
  ].filter(Boolean);

  return [
    ...(facts.length > 0 ? [facts.join(' · ')] : []),
    ...(git && 'error' in git ? [warning(git.error)] : []),
    ...(statusFile && 'error' in statusFile ? describeStatusFile(statusFile) : []),
    ...(status.logProblems ?? []).slice(0, 1).map(warning),
    ...extras,
  ];
}

function fullFacts({ project, machine, status, extras, now }: Report): string[] {
  const { problem, git, statusFile, recentLogs = [] } = status;
  if (problem) return [warning(problem), ...extras];

  const lines: string[] = [];
  if (!git) lines.push(machine.hasLink ? 'On another machine' : 'Not a git checkout');
  else if ('error' in git) lines.push(warning(git.error));
  else lines.push(...describeGit(git, now));

  lines.push(...extras);
  if (statusFile) lines.push('', ...describeStatusFile(statusFile));

  lines.push('');
  for (const { file, mtime, size } of recentLogs.slice(0, LISTED_LOGS)) {
    lines.push(`${inlineCode(file)} ${formatBytes(size)}, ${ago(mtime, now)}`);
  }
  if (!hasLogs(project))
    lines.push(`No logs are set up. ${inlineCode(`/detect ${project.id}`)} looks for them.`);
  lines.push(...(status.logProblems ?? []).slice(0, LISTED_LOGS).map(warning));
  return lines;
}

function describeGit(git: GitState, now: number): string[] {
  const commit = git.lastCommit;
  if (!commit) return [describeBranch(git), 'No commits yet'];
  const subject = escapeMarkdown(clip(commit.subject, 80));
  const { upstream, ahead, behind, asOf } = git;
  const isLevel = upstream && !ahead && !behind;
  return [
    describeBranch(git),
    ...(isLevel ? [`Level with ${escapeMarkdown(clip(upstream, 60))} as of ${asOf}`] : []),
    `${inlineCode(commit.hash)} ${subject}, ${ago(commit.date, now)}`,
  ];
}

function describeBranch({ branch, uncommitted, ahead, behind, asOf }: GitState): string {
  const distance = [ahead && `${ahead} ahead`, behind && `${behind} behind`].filter(Boolean);
  return [
    escapeMarkdown(clip(branch, 40)),
    uncommitted > 0 ? plural(uncommitted, 'uncommitted change') : 'clean',
    distance.length > 0 && `${distance.join(' · ')} as of ${asOf}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

function describeStatusFile(file: StatusFile): string[] {
  if ('error' in file) return [warning(`${file.path}: ${file.error}`)];

  const lines = file.content.trim().split('\n');
  const more = lines.length > EXCERPT_LINES ? '\n…' : '';
  const excerpt = clip(lines.slice(0, EXCERPT_LINES).join('\n') + more, EXCERPT_CHARACTERS);
  const heading = `${inlineCode(file.path)} ${file.age} ago`;
  return excerpt ? [heading, codeBlock(excerpt)] : [`${heading}, empty`];
}

function warning(text: string): string {
  return `⚠️ ${escapeMarkdown(clip(text, 300))}`;
}

function ago(time: string, now: number): string {
  return `${formatDuration(now - Date.parse(time))} ago`;
}
