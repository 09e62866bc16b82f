// A run is queued and its schedule moved on in one transaction, so that no crash loses or repeats it.
import { HOUR, MINUTE } from '../../core/base/clock.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import type { Answer } from '../../core/conversation/command.ts';
import type { JobContext } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import { oneLine } from '../../core/base/wording.ts';
import type { ScheduledRun } from './failure.ts';
import { Schedules, type Schedule } from './schedules.ts';
import { formatTime, nextRun } from './timing.ts';

const LATE_AFTER_MS = 2 * MINUTE;

/** How long a run that has not ended, such as one that awaits approval, holds back the next. */
const LONGEST_HOLD_MS = HOUR;

/** Starts the schedule's run if it is due, and sets its next time in the owner's present zone. */
export function advance(services: Services, id: number): void {
  const { clock, conversations, database, workspace } = services;
  const schedules = new Schedules(database);

  database.transaction(() => {
    const schedule = schedules.find(id);
    if (!schedule?.nextAt || conversations.chats.closureOf(schedule.conversation)) return;

    const now = clock.now();
    const timeZone = workspace.timeZone();
    const isDue = schedule.nextAt <= now;
    const isBusy =
      schedule.lastOutcome === 'running' && now - (schedule.lastAt ?? 0) < LONGEST_HOLD_MS;
    if (isDue && isBusy) return;
    if (isDue) start(services, schedule, schedule.nextAt);

    // Counting on from now, and not from the missed time, makes up any number of runs with one.
    const single = isDue ? undefined : schedule.nextAt;
    schedules.setNext(id, schedule.cron ? nextRun(schedule.cron, now, timeZone) : single, timeZone);
  });
}

function start(
  services: Services,
  { id, kind, text, conversation }: Schedule,
  dueAt: number,
): void {
  const { clock, conversations, database, workspace } = services;
  const now = clock.now();
  const isLate = now - dueAt > LATE_AFTER_MS;
  const lateNote = isLate
    ? `\n_Late: it was due ${formatTime(dueAt, workspace.timeZone(), now)}._`
    : '';

  // The terminal that asked for it is long closed, so the owner's chat serves in its place.
  const target = (conversation.startsWith('cli-') && conversations.home()) || conversation;
  const key = `schedule-${id}-${dueAt}`;

  if (kind === 'reminder') {
    conversations.post(target, { text: `⏰ ${escapeMarkdown(text)}${lateNote}` }, key);
  } else {
    const payload: ScheduledRun = { id, text, startedAt: now, lateNote };
    conversations.submit({
      kind: 'schedule',
      payload,
      conversation: target,
      key,
      lane: `schedule-${id}`,
    });
  }
  new Schedules(database).recordRun(id, now, kind === 'reminder' ? 'done' : 'running');
}

/** A failure is thrown, and reaches the job's `abandon`. */
export async function runScheduled(services: Services, job: JobContext): Promise<Answer> {
  const { id, text, startedAt, lateNote } = job.payload as ScheduledRun;
  const schedules = new Schedules(services.database);
  if (!schedules.find(id)) return undefined;

  const answer = await services.conversations.runText(text, job);
  schedules.recordRun(id, startedAt, 'done');

  const [first, ...rest] = [typeof answer === 'string' ? { text: answer } : (answer ?? [])].flat();
  const heading = `⏰ ${oneLine(text, 80)}${lateNote}`;
  return [{ ...first, text: `${heading}\n\n${first?.text ?? 'Nothing to report.'}` }, ...rest];
}
