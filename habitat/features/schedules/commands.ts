import { mayRead } from '../../core/agent/tool.ts';
import { escapeMarkdown, oneLine } from '../../core/base/markdown.ts';
import { inRows, type Reply } from '../../core/base/reply.ts';
import { describeChat } from '../../core/conversation/names.ts';
import {
  leadingNumber,
  type Command,
  type CommandContext,
} from '../../core/conversation/command.ts';
import type { SchedulesContext } from './context.ts';
import type { Schedule } from './schedules.ts';
import { removeSchedule } from './source.ts';
import { describeRepeat, formatTime } from './timing.ts';

const LIST_CARD = 'schedules-';
const BUTTONS_TO_A_ROW = 3;
const MOST_BUTTONS = 24;

export function scheduleCommands(services: SchedulesContext): Command[] {
  return [
    {
      name: 'schedules',
      description: 'List and remove reminders and scheduled jobs',
      effect: 'read',
      run: (context) => listSchedules(services, context),
    },
    {
      name: 'unschedule',
      usage: 'number',
      description: 'Remove a schedule',
      effect: 'repeatable',
      hidden: true,
      run: (context) => unschedule(services, context),
    },
  ];
}

function listSchedules(services: SchedulesContext, context: CommandContext): Reply {
  const schedules = visibleSchedules(services, context);
  const card = context.tappedCard ?? `${LIST_CARD}${context.scope.turnId}`;
  if (schedules.length === 0) {
    const text = 'Nothing is scheduled. Try “remind me in two hours to check the deploy”.';
    return { card, text };
  }

  const buttons = schedules
    .slice(0, MOST_BUTTONS)
    .map(({ id }) => ({ label: `Remove ${id}`, command: `/unschedule ${id}` }));
  const text = [
    `**Schedules** (${escapeMarkdown(services.workspace.timeZone())})`,
    ...schedules.map((schedule) => describe(services, schedule)),
    ...(schedules.length > MOST_BUTTONS ? ['Remove any with /unschedule and its number.'] : []),
  ].join('\n\n');
  return { card, text, buttons: inRows(buttons, BUTTONS_TO_A_ROW) };
}

function unschedule(services: SchedulesContext, context: CommandContext): Reply | string {
  const { id } = leadingNumber(context.args, '/schedules');
  const schedule = visibleSchedules(services, context).find((one) => one.id === id);
  if (schedule) removeSchedule(services, id);

  // The button is also on the card of a failure, which the list must not replace.
  if (context.tappedCard?.startsWith(LIST_CARD)) return listSchedules(services, context);
  if (schedule) return `Removed schedule ${id}: ${oneLine(schedule.text, 80)}`;
  return `Schedule ${id} is not there, or is already gone. See /schedules.`;
}

function visibleSchedules({ schedules }: SchedulesContext, { scope }: CommandContext): Schedule[] {
  return schedules.list().filter(({ conversation }) => mayRead(scope, conversation));
}

function describe(
  { clock, conversations, workspace }: SchedulesContext,
  schedule: Schedule,
): string {
  const { id, kind, text, cron, nextAt, lastAt, lastOutcome, lastProblem } = schedule;
  const time = (at: number): string => formatTime(at, workspace.timeZone(), clock.now());

  const lines = [`**${id}** ${kind === 'reminder' ? 'Reminder: ' : ''}${oneLine(text, 120)}`];
  if (cron) lines.push(describeRepeat(cron));
  if (nextAt) lines.push(`${cron ? 'Next' : 'Once'}: ${time(nextAt)}`);
  if (conversations.chats.closureOf(schedule.conversation)) {
    lines.push(`Paused: someone in ${describeChat(schedule.conversation)} lost access`);
  }
  if (lastOutcome === 'running') lines.push('Running now');
  if (lastOutcome === 'failed' && lastAt) lines.push(`⚠️ Failed ${time(lastAt)}: ${lastProblem}`);
  return lines.join('\n');
}
