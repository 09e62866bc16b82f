// GitHub's check runs, kept as the same records that a verification file holds.
import { clip } from '../../base/text.ts';
import type { Database } from '../../store/database.ts';
import type { CheckRun } from '../github/client.ts';
import type { CheckRecord, Outcome } from './records.ts';

const FAILED = new Set(['failure', 'timed_out', 'startup_failure']);

/** Oldest first. */
export function storedCheckRuns(database: Database, projectId: string): CheckRecord[] {
  return database
    .all<{ record: string; at: number }>(
      'SELECT record, at FROM check_runs WHERE project = ? ORDER BY at, run',
      projectId,
    )
    .map(({ record, at }) => ({ ...(JSON.parse(record) as Omit<CheckRecord, 'at'>), at }));
}

/** Stores the runs of one commit. Writes nothing when they are as they were. */
export function storeCheckRuns(
  database: Database,
  projectId: string,
  runs: CheckRun[],
  now: number,
): void {
  for (const run of runs) {
    const record = JSON.stringify(toRecord(run, runs));
    const where = [projectId, run.id] as const;
    const stored = database.get<{ record: string }>(
      'SELECT record FROM check_runs WHERE project = ? AND run = ?',
      ...where,
    );
    if (stored?.record === record) continue;

    if (run.conclusion !== 'skipped') {
      const at = Date.parse(run.completed_at ?? run.started_at ?? '') || now;
      database.run('INSERT OR REPLACE INTO check_runs VALUES (?, ?, ?, ?)', ...where, record, at);
    } else if (stored) {
      // A job that a workflow skipped says nothing about the commit.
      database.run('DELETE FROM check_runs WHERE project = ? AND run = ?', ...where);
    }
  }
}

function toRecord(run: CheckRun, siblings: CheckRun[]): Omit<CheckRecord, 'at'> {
  const outcome = outcomeOf(run);
  const advice = [run.output?.title, run.output?.summary].filter(Boolean).join(': ');
  return {
    source: 'github',
    commit: run.head_sha,
    checkName: distinctName(run, siblings),
    status: run.conclusion ?? run.status,
    outcome,
    nextAction: advice && outcome !== 'passed' ? clip(advice, 1000) : undefined,
    url: run.html_url ?? undefined,
  };
}

function outcomeOf({ conclusion }: CheckRun): Outcome {
  if (!conclusion) return 'pending';
  if (conclusion === 'success') return 'passed';
  return FAILED.has(conclusion) ? 'failed' : 'warning';
}

/** Two workflows can each have a job called "build", and a pass of one must not clear the other. */
function distinctName(run: CheckRun, siblings: CheckRun[]): string {
  const suiteOf = ({ check_suite }: CheckRun): number => check_suite?.id ?? 0;
  const earlier = siblings.filter(
    (other) => other.name === run.name && suiteOf(other) < suiteOf(run),
  );
  const rank = new Set(earlier.map(suiteOf)).size + 1;
  return clip(rank === 1 ? run.name : `${run.name} (${rank})`, 200);
}
