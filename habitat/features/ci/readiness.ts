// The report of `jeeves readiness` and /readiness. Its JSON form is part of the public surface.
import { formatDuration, SECOND } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { escapeMarkdown, firstFew, inlineCode } from '../../core/base/markdown.ts';
import { plural } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import { shortCommit } from '../../git/checkout.ts';
import { blockerLines, checkLine } from './lines.ts';
import type { CheckRecord } from './records.ts';
import { verificationPathOf } from './settings.ts';
import { describeUnknownTask, stateOf, type Assessment, type State } from './verdict.ts';

interface ReportedCheck extends Omit<CheckRecord, 'at' | 'line' | 'outcome'> {
  reportedAt: string;
  ageSeconds: number;
}

export interface ReadinessReport {
  project: string;
  commit: string;
  branch?: string;
  file: string;
  blocked: boolean;
  /** True only when a check has passed, and none has failed, is running or could not be read. */
  ready: boolean;
  state: State;
  blockers: ReportedCheck[];
  warnings: ReportedCheck[];
  pending: ReportedCheck[];
  passed: ReportedCheck[];
  /** Failures of this commit that a later pass cleared. */
  cleared: ReportedCheck[];
  /** Failures on the commits of fix tasks. They do not block HEAD. */
  taskBlockers: ReportedCheck[];
  /** Newest first. */
  stale: ReportedCheck[];
  /** Bad lines, unknown tasks, and sources that could not be read. */
  problems: string[];
}

const LONGEST_LIST = 200;

export function reportOn(project: Project, assessment: Assessment, now: number): ReadinessReport {
  const { head, checkout, tasks, stale, unknownTasks } = assessment;
  if (!head) {
    throw new JeevesError(
      'NO_COMMIT',
      `${project.id} has no commit to report on. Check that ${project.projectPath} is a git checkout.`,
    );
  }

  const state = stateOf(head);
  const report = (records: CheckRecord[]): ReportedCheck[] =>
    records.map(({ at, line: _line, outcome: _outcome, ...fields }) => ({
      ...fields,
      reportedAt: new Date(at).toISOString(),
      ageSeconds: Math.max(0, Math.round((now - at) / SECOND)),
    }));
  const taskBlockers = tasks
    .filter(({ commit }) => commit !== head.commit)
    .flatMap(({ taskId, blockers }) => blockers.map((one) => ({ ...one, taskId: String(taskId) })));
  const problems = [
    ...assessment.failures.map(({ message }) => message),
    ...assessment.problems,
    ...unknownTasks.map(describeUnknownTask),
  ];

  return {
    project: project.id,
    commit: head.commit,
    branch: checkout?.branch,
    file: verificationPathOf(project),
    blocked: head.blockers.length > 0,
    ready: (state === 'passed' || state === 'warnings') && head.passed.length > 0,
    state,
    blockers: report(head.blockers),
    warnings: report(head.warnings),
    pending: report(head.pending),
    passed: report(head.passed),
    cleared: report(head.cleared),
    taskBlockers: report(taskBlockers),
    stale: report(stale.slice(0, LONGEST_LIST)),
    problems: firstFew(problems, LONGEST_LIST),
  };
}

/** The report as Markdown. */
export function describeReadiness(report: ReadinessReport): string {
  const branch = report.branch ? ` on ${escapeMarkdown(report.branch)}` : '';
  const title = `**${escapeMarkdown(report.project)}** at ${inlineCode(shortCommit(report.commit))}`;
  const aged = (check: ReportedCheck): string =>
    `${checkLine(check)}, ${formatDuration(check.ageSeconds * SECOND)} ago`;
  const ofFixes = report.taskBlockers.map((check) => `${checkLine(check)}, fix ${check.taskId}`);
  const stale = report.stale.map((one) => `${aged(one)}, ${inlineCode(shortCommit(one.commit))}`);

  return [
    `${title}${branch}\n${headline(report)}`,
    ...section('Blockers', blockerLines(report.blockers, 20)),
    ...section('Warnings', blockerLines(report.warnings, 10)),
    ...section('Still running', firstFew(report.pending.map(checkLine), 10)),
    ...section('Failed, then passed', firstFew(report.cleared.map(aged))),
    ...section('Blocked fixes', firstFew(ofFixes)),
    ...section('Stale (not this commit)', firstFew(stale)),
    ...section('Not read', firstFew(report.problems.map((one) => `- ${escapeMarkdown(one)}`))),
  ].join('\n\n');
}

function headline({ state, blockers, warnings, pending, passed, file }: ReadinessReport): string {
  const others = passed.length > 0 ? `, ${passed.length} passed` : '';
  switch (state) {
    case 'blocked':
      return `⛔ Blocked: ${plural(blockers.length, 'check')} failed${others}.`;
    case 'incomplete':
      return `⚠️ No verdict: not everything could be read. No blocker seen${others}.`;
    case 'pending':
      return `⏳ No blocker so far: ${plural(pending.length, 'check')} still running${others}.`;
    case 'warnings':
      return `⚠️ Not blocked: ${plural(warnings.length, 'warning')}${others}.`;
    case 'passed':
      return `✅ Clean: all passed (${plural(passed.length, 'check')}).`;
    case 'nothing-reported':
      return `⚪ No verdict: nothing reported for this commit. CI reports in ${inlineCode(file)}.`;
  }
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [`**${title}**\n${lines.join('\n')}`] : [];
}
