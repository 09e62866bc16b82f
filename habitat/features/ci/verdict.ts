// Decides what a project's records mean. Pure: the same records always give the same verdict.
import type { ErrorResult } from '../../core/base/errors.ts';
import type { Head } from '../../git/checkout.ts';
import type { CheckRecord } from './records.ts';

/** A fix task, as far as its checks are concerned. */
export interface CheckedTask {
  id: number;
  branch: string;
  /** Unset when it has none, or was discarded. */
  commit?: string;
  /** A commit of it that is on the remote and not yet live, which GitHub is asked about. */
  awaited?: string;
}

/** Something that could not be read, and so may hide a failure. */
export interface Gap {
  /** A plain sentence. */
  reason: string;
  /** Unset when it could be about any commit. */
  commit?: string;
  /** With a commit and a line, a result of that check further down the file closes the gap. */
  checkName?: string;
  line?: number;
}

/** Where the checks of one commit stand. Each check is in one of the first four lists. */
export interface Standing {
  commit: string;
  /** Set for a task's commit. */
  taskId?: number;
  blockers: CheckRecord[];
  warnings: CheckRecord[];
  pending: CheckRecord[];
  passed: CheckRecord[];
  /** Failures that a later pass cleared. */
  cleared: CheckRecord[];
  /** Why something may be missing from those lists. */
  unread: string[];
}

export type State =
  'blocked' | 'incomplete' | 'pending' | 'warnings' | 'passed' | 'nothing-reported';

interface Verdict {
  /** Unset when the project has no commit. */
  head?: Standing;
  tasks: (Standing & { taskId: number })[];
  /** The latest record of each check on a commit, or a task's branch, that is not current. */
  stale: CheckRecord[];
  unknownTasks: CheckRecord[];
}

/** The verdict, with what was in the way of reaching it. */
export interface Assessment extends Verdict {
  /** Unless it is asked for, it is looked up only for a project that has records, or bad lines. */
  checkout?: Head;
  /** Plain sentences about the parts of the file that were skipped. */
  problems: string[];
  /** Why a whole source could not be read, so that a blocker may be out of sight. */
  failures: ErrorResult[];
  /** Whether GitHub was asked this time, and answered. */
  hasGitHubAnswered: boolean;
}

/** `records` are oldest first. */
export function judge(
  records: CheckRecord[],
  headCommit: string | undefined,
  tasks: CheckedTask[],
  gaps: Gap[] = [],
): Verdict {
  const tasksById = new Map(tasks.map((task) => [String(task.id), task]));
  const isKnown = ({ taskId }: CheckRecord): boolean => !taskId || tasksById.has(taskId);
  const known = records.filter(isKnown);

  const unknownTasks = lastOfEachCheck(records.filter((record) => !isKnown(record)));
  const allGaps = [
    ...gaps,
    ...unknownTasks
      .filter(({ outcome }) => outcome !== 'passed')
      .map((record) => ({ ...record, reason: describeUnknownTask(record) })),
  ];

  const current = new Set<CheckRecord>();
  const standingOf = (commit: string, accepts = (_record: CheckRecord) => true): Standing => {
    const own = known.filter((record) => commit.startsWith(record.commit) && accepts(record));
    for (const record of own) current.add(record);
    return { ...settle(commit, own), unread: openGaps(commit, own, allGaps) };
  };

  const head = headCommit === undefined ? undefined : standingOf(headCommit);
  const ofTasks = tasks.flatMap((task) =>
    task.commit
      ? { ...standingOf(task.commit, (record) => concerns(record, task)), taskId: task.id }
      : [],
  );
  const stale = lastOfEachCheck(known.filter((record) => !current.has(record)));
  return { head, tasks: ofTasks, stale, unknownTasks };
}

/** Sums up a commit. Every card and report goes by this, so that they all agree. */
export function stateOf({ blockers, unread, pending, warnings, passed }: Standing): State {
  if (blockers.length > 0) return 'blocked';
  if (unread.length > 0) return 'incomplete';
  if (pending.length > 0) return 'pending';
  if (warnings.length > 0) return 'warnings';
  return passed.length > 0 ? 'passed' : 'nothing-reported';
}

export function describeUnknownTask({ line, taskId }: CheckRecord): string {
  return `Line ${line} was skipped: there is no task ${taskId}.`;
}

function openGaps(commit: string, records: CheckRecord[], gaps: Gap[]): string[] {
  const lastResults = new Map(
    records
      .filter(({ line, outcome }) => line && (outcome === 'passed' || outcome === 'failed'))
      .map((record) => [nameOf(record), record.line]),
  );
  const isClosed = ({ checkName = '', line = Infinity }: Gap): boolean =>
    (lastResults.get(checkName.toLowerCase()) ?? 0) > line;
  return gaps
    .filter((gap) => commit.startsWith(gap.commit ?? '') && !isClosed(gap))
    .map(({ reason }) => reason);
}

/** A record that names a task has to agree with it. One that names none goes by its commit. */
function concerns({ taskId, branch }: CheckRecord, task: CheckedTask): boolean {
  return !taskId || (taskId === String(task.id) && (!branch || branch === task.branch));
}

function settle(commit: string, records: CheckRecord[]): Omit<Standing, 'unread'> {
  const deciding = new Map<string, CheckRecord>();
  const cleared: CheckRecord[] = [];

  for (const record of records) {
    const before = deciding.get(nameOf(record));
    if (before?.outcome === 'failed') {
      // Only a pass clears a failure. A warning, or a new run that is under way, does not.
      if (record.outcome === 'passed') cleared.push(before);
      else if (record.outcome !== 'failed') continue;
    }
    deciding.set(nameOf(record), record);
  }

  const byOutcome = Object.groupBy(deciding.values(), ({ outcome }) => outcome);
  const { failed = [], warning = [], pending = [], passed = [] } = byOutcome;
  return { commit, blockers: failed, warnings: warning, pending, passed, cleared };
}

/** Newest first. */
function lastOfEachCheck(records: CheckRecord[]): CheckRecord[] {
  const last = new Map<string, CheckRecord>();
  for (const record of records.toReversed()) {
    const key = `${record.commit.slice(0, 7)} ${nameOf(record)}`;
    if (!last.has(key)) last.set(key, record);
  }
  return [...last.values()];
}

export function nameOf({ checkName }: { checkName: string }): string {
  return checkName.toLowerCase();
}

export function standingsOf({ head, tasks }: Verdict): Standing[] {
  // A task whose commit is HEAD is left out, so that its checks are not shown twice.
  return head ? [head, ...tasks.filter(({ commit }) => commit !== head.commit)] : tasks;
}
