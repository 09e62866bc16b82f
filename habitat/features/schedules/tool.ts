// The `schedule` tool: what a request means, whether it needs approval, and carrying it out.
import * as z from 'zod';
import {
  defineTool,
  mayRead,
  type ApprovalRequest,
  type CallContext,
  type ToolDefinition,
} from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { plural } from '../../core/base/text.ts';
import type { SchedulesContext } from './context.ts';
import type { Schedule, Schedules } from './schedules.ts';
import { removeSchedule } from './source.ts';
import { describeRepeat, formatTime, parseTiming, type Timing } from './timing.ts';

const LONGEST_TEXT = 2000;
const LONGEST_WHEN = 200;

const inputSchema = z.object({
  when: z.string().optional(),
  remind: z.string().optional(),
  run: z.string().optional(),
  cancel: z.number().optional(),
});

type ScheduleInput = z.infer<typeof inputSchema>;
type Plan = Timing & Pick<Schedule, 'kind' | 'text'>;

export function scheduleTool(services: SchedulesContext, onChange: () => void): ToolDefinition {
  return defineTool({
    name: 'schedule',
    description:
      'Set a reminder or a timed task. when: "in 2h", local "17:30" or ISO time, or cron to repeat. ' +
      'Give remind (text sent as is) or run (a prompt or read-only /command). cancel: an id. ' +
      'No input lists all.',
    input: inputSchema,
    repeatable: true,
    gate: async (input, call) => approvalFor(services, input, call),

    async run(input, call) {
      const result = carryOut(services, input, call);
      onChange();
      return result;
    },
  });
}

/** A plain reminder is free. Whatever runs something, or removes a schedule, needs approval. */
function approvalFor(
  services: SchedulesContext,
  input: ScheduleInput,
  call: CallContext,
): ApprovalRequest | undefined {
  const { schedules } = services;
  if (schedules.withKey(call.key)) return undefined;

  const plan = planOf(services, input);
  if (input.cancel !== undefined) {
    const { id, text } = toCancel(schedules, input.cancel, call);
    return { summary: `Remove schedule ${id}`, detail: text };
  }
  if (!plan || plan.kind === 'reminder') return undefined;

  // The time is shown as it was asked for: a delay worked out now would read differently later.
  const when = plan.cron ? describeRepeat(plan.cron) : `Once, ${input.when}`;
  const zone = services.workspace.timeZone();
  return { summary: `Schedule a ${plan.kind}. ${when} (${zone})`, detail: plan.text };
}

function carryOut(services: SchedulesContext, input: ScheduleInput, call: CallContext): object {
  const { conversations, schedules, workspace } = services;
  const timeZone = workspace.timeZone();
  const show = (schedule: Schedule): object => summarise(services, schedule);

  const earlier = schedules.withKey(call.key);
  if (earlier) return { scheduled: show(earlier), timeZone };

  const plan = planOf(services, input);
  if (input.cancel !== undefined) {
    const removed = show(toCancel(schedules, input.cancel, call));
    removeSchedule(services, input.cancel);
    return { removed };
  }
  if (!plan) {
    const visible = schedules.list().filter((one) => mayRead(call.nested, one.conversation));
    return { schedules: visible.map(show), timeZone };
  }

  const conversation = call.conversation ?? conversations.home();
  if (!conversation) {
    const message = 'There is no chat to send it to. Pair Jeeves with Telegram, or ask in a chat.';
    throw new JeevesError('NO_CONVERSATION', message);
  }
  const schedule = { ...plan, cron: plan.cron ?? null, conversation, timeZone };
  return { scheduled: show(schedules.add(call.key, schedule)), timeZone };
}

function toCancel(schedules: Schedules, id: number, call: CallContext): Schedule {
  const schedule = schedules.find(id);
  if (schedule && mayRead(call.nested, schedule.conversation)) return schedule;
  throw new JeevesError('SCHEDULE_NOT_FOUND', `There is no schedule ${id} here. See /schedules.`, {
    offers: ['/schedules'],
  });
}

/** Undefined when the input asks for no new schedule. */
function planOf(
  services: SchedulesContext,
  { when, remind, run, cancel }: ScheduleInput,
): Plan | undefined {
  if (!when && !remind && !run) return undefined;

  const text = (remind || run)?.trim();
  if (!when || !text || (remind && run) || cancel !== undefined) {
    const message = 'Give `when` with either `remind` or `run`. To remove one, give only `cancel`.';
    throw new JeevesError('INVALID_INPUT', message);
  }
  if (text.length > LONGEST_TEXT || when.length > LONGEST_WHEN) {
    const message = `Keep the text to ${plural(LONGEST_TEXT, 'character')}, and \`when\` to ${LONGEST_WHEN}.`;
    throw new JeevesError('INVALID_INPUT', message);
  }

  const timing = parseTiming(when, services.clock.now(), services.workspace.timeZone());
  if (remind) return { ...timing, kind: 'reminder', text };
  if (!text.startsWith('/')) return { ...timing, kind: 'prompt', text };

  requireReadOnly(services, text);
  return { ...timing, kind: 'command', text };
}

function requireReadOnly({ conversations }: SchedulesContext, text: string): void {
  const [, name = ''] = /^\/(\w*)/.exec(text.toLowerCase()) ?? [];
  const readOnly = conversations
    .commands()
    .filter(({ effect, hidden }) => effect === 'read' && !hidden);
  if (readOnly.some((command) => command.name === name)) return;

  const names = readOnly.map((command) => `/${command.name}`).join(' ');
  const message = `/${name} cannot be scheduled. Only commands that change nothing can: ${names}`;
  throw new JeevesError('INVALID_INPUT', message);
}

function summarise({ clock, workspace }: SchedulesContext, schedule: Schedule): object {
  const { id, kind, text, cron, nextAt, lastOutcome, lastProblem } = schedule;
  return {
    id,
    kind,
    text,
    repeats: describeRepeat(cron ?? undefined),
    ...(nextAt && { next: formatTime(nextAt, workspace.timeZone(), clock.now()) }),
    ...(lastOutcome && { lastRun: lastOutcome }),
    ...(lastProblem && { problem: lastProblem }),
  };
}
