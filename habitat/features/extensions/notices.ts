import type { StepInfo } from '../../core/agent/contribution.ts';
import { shortHash } from '../../core/base/hash.ts';
import type { Database } from '../../core/store/database.ts';
import type { Extensions } from './extensions.ts';
import { describeProblem, type Problem } from './inventory.ts';

const SETTING = 'extension-problems-told';
const MOST_REMEMBERED = 1000;
const MOST_IN_A_NOTICE = 5;

/** Says once, in the first chat that it affects, that a skill, tool or server has a problem. */
export function problemNotices(
  database: Database,
  extensions: Extensions,
): (step: StepInfo) => void {
  return ({ job, projectId }) => {
    const problems = [
      ...extensions.skills(projectId).problems,
      ...(projectId ? [] : extensions.tools().problems),
    ];
    if (problems.length === 0 || !job || job.background) return;

    const told = database.setting<string[]>(SETTING) ?? [];
    const fresh = problems
      .slice(0, MOST_REMEMBERED)
      .filter((problem) => !told.includes(idOf(problem)));
    if (!fresh[0]) return;

    const lines = fresh.slice(0, MOST_IN_A_NOTICE).map(describeProblem);
    if (fresh.length > lines.length) lines.push('/skills and /tools list the other problems.');
    job.post({ text: lines.join('\n\n') }, `problem-${idOf(fresh[0])}`);
    database.saveSetting(SETTING, [...told, ...fresh.map(idOf)].slice(-MOST_REMEMBERED));
  };
}

function idOf(problem: Problem): string {
  return shortHash(JSON.stringify(problem), 12);
}
