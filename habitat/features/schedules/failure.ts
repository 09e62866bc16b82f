import type { Reply } from '../../core/base/reply.ts';
import { STOPPED } from '../../core/conversation/job-runner.ts';
import { oneLine } from '../../core/base/wording.ts';
import type { Schedules } from './schedules.ts';

/** The payload of a schedule's job. */
export interface ScheduledRun {
  id: number;
  text: string;
  startedAt: number;
  /** Says when it was due, if it is made up after downtime. */
  lateNote: string;
}

export function titleOf({ id, text }: ScheduledRun): string {
  return `Schedule ${id}, “${oneLine(text, 80)}”`;
}

/** Records how a run ended early, and returns what to tell the chat. `why` is Markdown. */
export function reportFailure(
  schedules: Schedules,
  run: ScheduledRun,
  why: string,
): Reply | undefined {
  // Whoever cancelled it has been told, and that is no failure.
  if (why === STOPPED) {
    schedules.recordRun(run.id, run.startedAt, 'done');
    return undefined;
  }

  schedules.recordRun(run.id, run.startedAt, 'failed', why);
  const outlook = schedules.find(run.id)?.nextAt ? '\nIt runs again at its next time.' : '';
  return { text: `⚠️ Schedule ${run.id} failed: ${oneLine(run.text, 80)}\n${why}${outlook}` };
}
