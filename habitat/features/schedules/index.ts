import * as z from 'zod';
import { defineTool } from '../../core/agent/tool.ts';
import { DAY, SECOND } from '../../core/base/clock.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import { Repeater } from '../../core/base/repeater.ts';
import { reportFailure, titleOf, type ScheduledRun } from './failure.ts';
import { Schedules } from './schedules.ts';

/** Another process may add a schedule, and a machine may sleep, so no wait is longer than this. */
const LONGEST_WAIT_MS = 20 * SECOND;
const KEEP_ENDED_MS = 7 * DAY;

const input = z.object({
  when: z.string().optional(),
  remind: z.string().optional(),
  run: z.string().optional(),
  cancel: z.number().optional(),
});

export type ScheduleInput = z.infer<typeof input>;

/** Reminders, prompts and commands that run at set times. */
export function schedulesFeature(services: Services): Feature {
  const { clock, database, workspace } = services;
  const schedules = new Schedules(database);
  const requests = () => import('./requests.ts');
  const runs = () => import('./runs.ts');

  const repeater = new Repeater(services, 'Running schedules', async () => {
    const needsWork = schedules
      .list()
      .filter(
        ({ nextAt, timeZone }) =>
          nextAt && (nextAt <= clock.now() || timeZone !== workspace.timeZone()),
      );
    for (const { id } of needsWork) (await runs()).advance(services, id);

    const waits = schedules.list().map(({ nextAt }) => (nextAt ?? 0) - clock.now());
    return Math.min(LONGEST_WAIT_MS, ...waits.filter((wait) => wait > 0));
  });

  const tool = defineTool({
    name: 'schedule',
    description:
      'Set a reminder or a timed task. when: "in 2h", local "17:30" or ISO time, or cron to repeat. ' +
      'Give remind (text sent as is) or run (a prompt or read-only /command). cancel: an id. ' +
      'No input lists all.',
    input,
    repeatable: true,
    gate: async (request, call) => (await requests()).gateSchedule(services, request, call),

    async run(request, call) {
      const result = (await requests()).applySchedule(services, request, call);
      repeater.wake();
      return result;
    },
  });
  const tools = [tool];

  return {
    tools: () => tools,
    commands: [
      {
        name: 'schedules',
        description: 'List and remove reminders and scheduled jobs',
        effect: 'read',
        run: async (context) => (await import('./list.ts')).listSchedules(services, context),
      },
      {
        name: 'unschedule',
        usage: 'number',
        description: 'Remove a schedule',
        effect: 'repeatable',
        hidden: true,
        run: async (context) => (await import('./list.ts')).unschedule(services, context),
      },
    ],
    jobs: {
      schedule: {
        run: async (job) => (await runs()).runScheduled(services, job),
        abandon: (job, why) => reportFailure(schedules, job.payload as ScheduledRun, why),
        describe: (payload) => ({ title: titleOf(payload as ScheduledRun) }),
      },
    },
    start: () => repeater.start(0),
    stop: () => repeater.stop(),
    prune: (now) => schedules.prune(now - KEEP_ENDED_MS),
  };
}
