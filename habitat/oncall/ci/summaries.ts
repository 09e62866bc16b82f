// What the rest of Jeeves is told about a project's checks: its /status card, and its sub-agent.
import { messageOf } from '../../base/errors.ts';
import { codeBlock } from '../../base/markdown.ts';
import { loadPrompt } from '../../base/prompts.ts';
import { plural } from '../../base/text.ts';
import type { AgentEntry } from '../../workspace/schema/config.ts';
import { shortCommit } from '../checkout.ts';
import { firstFew, oneLine } from '../wording.ts';
import type { Checks } from './checks.ts';
import { standingLines } from './lines.ts';
import { standingsOf, type Standing } from './verdict.ts';

export async function statusLines(checks: Checks, project: AgentEntry): Promise<string[]> {
  try {
    const assessment = await checks.assess(project);
    const skipped = assessment.problems.length + assessment.unknownTasks.length;
    return [
      ...standingsOf(assessment)
        .filter(({ taskId, blockers }) => !taskId || blockers.length > 0)
        .flatMap((one) => standingLines(one.taskId ? `CI on fix ${one.taskId}` : 'CI', one)),
      ...assessment.failures
        // The card itself says when a project's bridge is down.
        .filter(({ error }) => error !== 'BRIDGE_UNREACHABLE')
        .map(({ message }) => `⚠️ CI: ${oneLine(message)}`),
      ...(skipped > 0 ? [`⚠️ CI: ${plural(skipped, 'problem')} in its file. See /readiness.`] : []),
    ];
  } catch (error) {
    return [`⚠️ CI could not be read: ${oneLine(messageOf(error))}`];
  }
}

export async function briefing(checks: Checks, project: AgentEntry): Promise<string[]> {
  // A project that cannot be reached says so through the sub-agent's own tools.
  const assessment = await checks.assess(project).catch(() => undefined);
  return assessment ? describeBlockers(standingsOf(assessment)) : [];
}

/** Failing checks and their advice, fenced as data for a model. Nothing when none fails. */
function describeBlockers(standings: Standing[]): string[] {
  const lines = standings.flatMap(({ taskId, commit, blockers }) =>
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
