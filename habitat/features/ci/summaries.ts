// What the rest of Jeeves is told about a project's checks: its /status card, and its sub-agent.
import { messageOf } from '../../core/base/errors.ts';
import { codeBlock, firstFew, oneLine } from '../../core/base/markdown.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import { plural } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import { shortCommit } from '../../git/checkout.ts';
import type { Checks } from './checks.ts';
import { summarize, summaryLines } from './lines.ts';
import { describeUnknownTask, standingsOf, stateOf, type Assessment } from './verdict.ts';

export async function statusLines(checks: Checks, project: Project): Promise<string[]> {
  try {
    return describeStatus(await checks.assess(project));
  } catch (error) {
    return [`⚠️ CI could not be read: ${oneLine(messageOf(error))}`];
  }
}

function describeStatus(assessment: Assessment): string[] {
  const { head, failures, problems, unknownTasks } = assessment;
  const state = head && stateOf(head);
  const lines = state === 'nothing-reported' ? ['⚪ CI: nothing reported for this commit'] : [];
  for (const one of standingsOf(assessment)) {
    if (one.taskId && one.blockers.length === 0) continue;
    lines.push(...summaryLines(one.taskId ? `CI on fix ${one.taskId}` : 'CI', summarize(one)));
  }

  const said = new Set(state === 'incomplete' ? head?.unread : []);
  for (const { error, message } of failures) {
    // The card itself says when a project's bridge is down.
    if (error === 'BRIDGE_UNREACHABLE' || said.has(message)) continue;
    lines.push(`⚠️ CI: ${oneLine(message)}`);
  }
  const skipped = [...problems, ...unknownTasks.map(describeUnknownTask)];
  const count = skipped.filter((reason) => !said.has(reason)).length;
  if (count > 0) lines.push(`⚠️ CI: ${plural(count, 'problem')} in its file. See /readiness.`);
  return lines;
}

export async function briefing(checks: Checks, project: Project): Promise<string[]> {
  // A project that cannot be reached says so through the sub-agent's own tools.
  const assessment = await checks.assess(project).catch(() => undefined);
  if (!assessment) return [];
  return [...describeBlockers(assessment), ...describeUnknowns(assessment)];
}

/** Keeps a model from taking the lack of a blocker for a pass. Nothing for a project without CI. */
function describeUnknowns(assessment: Assessment): string[] {
  const { head, failures } = assessment;
  const reasons = standingsOf(assessment).flatMap(({ taskId, unread }) =>
    unread.map((reason) => `${taskId ? `fix ${taskId}` : 'HEAD'}: ${reason}`),
  );
  if (!head) reasons.push(...failures.map(({ message }) => `HEAD: ${message}`));
  else if (stateOf(head) === 'nothing-reported') reasons.push('HEAD: No check has reported.');
  else if (stateOf(head) === 'pending') reasons.push('HEAD: Checks are still running.');

  if (reasons.length === 0) return [];
  return [loadPrompt('ci-unknown', { reasons: codeBlock(firstFew(reasons).join('\n')) })];
}

/** Failing checks and their advice, fenced as data for a model. Nothing when none fails. */
function describeBlockers(assessment: Assessment): string[] {
  const lines = standingsOf(assessment).flatMap(({ taskId, commit, blockers }) =>
    blockers.map(({ checkName, nextAction, url }) =>
      JSON.stringify({
        on: taskId ? `fix ${taskId}` : 'HEAD',
        commit: shortCommit(commit),
        check_name: checkName,
        next_action: nextAction,
        url,
      }),
    ),
  );
  if (lines.length === 0) return [];
  return [loadPrompt('ci-blockers', { blockers: codeBlock(firstFew(lines, 10).join('\n')) })];
}
