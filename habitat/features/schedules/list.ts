import { mayRead } from '../../core/agent/tool.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import type { Button, Reply } from '../../core/base/reply.ts';
import { describeChat } from '../../core/conversation/alert-routes.ts';
import type { CommandContext } from '../../core/conversation/command.ts';
import type { Services } from '../services.ts';
import { leadingNumber, oneLine } from '../../core/base/wording.ts';
import { Schedules, type Schedule } from './schedules.ts';
import { describeRepeat, formatTime } from './timing.ts';

const BUTTONS_TO_A_ROW = 3;
const MOST_BUTTONS = 24;

export function listSchedules(services: Services, context: CommandContext): Reply {
  const schedules = visibleSchedules(services, context);
  const card = context.tappedCard ?? `schedules-${context.scope.turnId}`;
  if (schedules.length === 0) {
    return {
      card,
      text: 'Nothing is scheduled. Try “remind me in two hours to check the deploy”.',
    };
  }

  const buttons: Button[][] = [];
  for (const [index, { id }] of schedules.slice(0, MOST_BUTTONS).entries()) {
    const row = (buttons[Math.floor(index / BUTTONS_TO_A_ROW)] ??= []);
    row.push({ label: `Remove ${id}`, command: `/unschedule ${id}` });
  }
  const text = [
    `**Schedules** (${escapeMarkdown(services.workspace.timeZone())})`,
    ...schedules.map((schedule) => describe(services, schedule)),
    ...(schedules.length > MOST_BUTTONS ? ['Remove any with /unschedule and its number.'] : []),
  ].join('\n\n');
  return { card, text, buttons };
}

export function unschedule(services: Services, context: CommandContext): Reply | string {
  const { id } = leadingNumber(context.args, '/schedules');
  const schedule = visibleSchedules(services, context).find((one) => one.id === id);
  if (schedule) new Schedules(services.database).remove(id);

  if (context.tappedCard) return listSchedules(services, context);
  if (schedule) return `Removed schedule ${id}: ${oneLine(schedule.text, 80)}`;
  return `Schedule ${id} is not there, or is already gone. See /schedules.`;
}

function visibleSchedules({ database }: Services, { scope }: CommandContext): Schedule[] {
  return new Schedules(database).list().filter(({ conversation }) => mayRead(scope, conversation));
}

function describe({ clock, conversations, workspace }: Services, schedule: Schedule): string {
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
