// For a feature that offers one of its own commands as a daily schedule.
import { Schedules } from './schedules.ts';
import type { ScheduleServices } from './context.ts';
import { removeSchedule } from './source.ts';
import { nextRun } from './timing.ts';

interface Daily {
  /** A read-only command. */
  text: string;
  conversation: string;
  /** Such as "08:00". Without one, the schedule ends. */
  time?: string;
}

/** Replaces the conversation's repeating schedules of that command. */
export function scheduleDaily(
  services: ScheduleServices,
  { text, conversation, time }: Daily,
): void {
  const { clock, database, workspace } = services;
  const schedules = new Schedules(database);
  for (const one of schedules.list()) {
    const isReplaced = one.cron && one.text === text && one.conversation === conversation;
    if (isReplaced) removeSchedule({ ...services, schedules }, one.id);
  }
  if (!time) return;

  const [hour, minute] = time.split(':').map(Number);
  const [cron, timeZone] = [`${minute} ${hour} * * *`, workspace.timeZone()];
  const nextAt = nextRun(cron, clock.now(), timeZone) ?? null;
  schedules.add(`daily ${conversation} ${text}`, {
    conversation,
    kind: 'command',
    text,
    cron,
    timeZone,
    nextAt,
  });
}

export function isScheduled(
  { database }: Pick<ScheduleServices, 'database'>,
  text: string,
): boolean {
  return new Schedules(database).list().some((one) => one.cron && one.text === text);
}
