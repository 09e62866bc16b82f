// GitHub's check runs, kept as the same records that a verification file holds.
import { DAY } from '../../core/base/clock.ts';
import { clip } from '../../core/base/text.ts';
import type { Database } from '../../core/store/database.ts';
import type { CheckRun } from '../github/index.ts';
import type { CheckRecord } from './records.ts';
import { outcomeOf } from './statuses.ts';
import { suiteOf, type SuiteWorkflows } from './workflows.ts';

/** What GitHub lists for one commit. */
interface Listing {
  runs: CheckRun[];
  workflows: SuiteWorkflows;
}

const KEEP_MS = 90 * DAY;

const STORE = `INSERT INTO check_runs (project, run, record, at) VALUES (?, ?, ?, ?)
  ON CONFLICT DO UPDATE SET record = excluded.record, at = excluded.at WHERE record != excluded.record`;
const REMOVE = 'DELETE FROM check_runs WHERE project = ? AND run = ?';
const REMOVE_OTHERS = `DELETE FROM check_runs WHERE project = ? AND record ->> 'commit' = ?
  AND record ->> 'checkName' NOT IN (SELECT value FROM json_each(?))`;

export function pruneCheckRuns(database: Database, now: number): void {
  database.run('DELETE FROM check_runs WHERE at < ?', now - KEEP_MS);
}

/** Oldest first. */
export function storedCheckRuns(database: Database, projectId: string): CheckRecord[] {
  return database
    .all<{ record: string; at: number }>(
      'SELECT record, at FROM check_runs WHERE project = ? ORDER BY at, run',
      projectId,
    )
    .map(({ record, at }) => ({ ...(JSON.parse(record) as Omit<CheckRecord, 'at'>), at }));
}

/** Stores the runs of one commit. A run that is as it was keeps its time. */
export function storeCheckRuns(
  database: Database,
  projectId: string,
  listing: Listing,
  now: number,
): void {
  const names: string[] = [];
  database.transaction(() => {
    for (const run of listing.runs) {
      const checkName = distinctName(run, listing);
      names.push(checkName);
      const at = Date.parse(run.completed_at ?? run.started_at ?? '') || now;
      // A job that a workflow skipped says nothing about the commit.
      if (run.conclusion === 'skipped') database.run(REMOVE, projectId, run.id);
      else database.run(STORE, projectId, run.id, JSON.stringify(toRecord(run, checkName)), at);
    }
    // An earlier attempt that is stored under a name no longer in use could never be cleared.
    database.run(REMOVE_OTHERS, projectId, listing.runs[0]?.head_sha ?? '', JSON.stringify(names));
  });
}

function toRecord(run: CheckRun, checkName: string): Omit<CheckRecord, 'at'> {
  const outcome = run.conclusion ? (outcomeOf(run.conclusion) ?? 'warning') : 'pending';
  const advice = [run.output?.title, run.output?.summary].filter(Boolean).join(': ');
  return {
    source: 'github',
    commit: run.head_sha,
    checkName,
    status: run.conclusion ?? run.status,
    outcome,
    nextAction: advice && outcome !== 'passed' ? clip(advice, 1000) : undefined,
    url: run.html_url ?? undefined,
  };
}

/**
 * Two workflows can each have a job called "build", and a pass of one must not clear the other.
 * Every run of one workflow has the same name, so that a later pass does.
 */
function distinctName(run: CheckRun, { runs, workflows }: Listing): string {
  const workflowOf = (suite: number): string => workflows.get(suite) ?? `suite ${suite}`;
  const suites = runs.filter(({ name }) => name === run.name).map(suiteOf);
  const inOrder = new Set(suites.sort((a, b) => a - b).map(workflowOf));
  const rank = [...inOrder].indexOf(workflowOf(suiteOf(run))) + 1;
  return clip(rank === 1 ? run.name : `${run.name} (${rank})`, 200);
}
