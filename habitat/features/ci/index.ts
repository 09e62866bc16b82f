import { SECOND, DAY } from '../../core/base/clock.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import { once } from '../../core/base/once.ts';
import { Repeater } from '../../core/base/repeater.ts';

const FIRST_ROUND_MS = 5 * SECOND;
const ROUND_MS = 10 * SECOND;
const KEEP_CHECK_RUNS_MS = 90 * DAY;

/** CI feedback: /readiness, and blockers on /status, in alerts and before the sub-agent. */
export function ciFeature(services: Services): Feature {
  const checks = once(async () => new (await import('./checks.ts')).Checks(services));
  const monitor = once(
    async () => new (await import('./monitor.ts')).Monitor(services, await checks()),
  );

  const repeater = new Repeater(services, 'Following CI', async (signal) => {
    if (services.projects.list().length > 0) await (await monitor()).round(signal);
    return ROUND_MS;
  });

  const readiness: Command = {
    name: 'readiness',
    usage: 'project',
    description: "What CI says about a project's current commit",
    effect: 'read',

    async run(context) {
      const { project } = context.project();
      const { reportReadiness, describeReadiness } = await import('./readiness.ts');
      const options = { checks: await checks(), signal: context.signal };
      return describeReadiness(await reportReadiness(services, project, options));
    },
  };

  return {
    commands: [readiness],
    statusLines: async (project) =>
      (await import('./summaries.ts')).statusLines(await checks(), project),
    briefing: async (project) => (await import('./summaries.ts')).briefing(await checks(), project),
    start: () => repeater.start(FIRST_ROUND_MS),
    stop: () => repeater.stop(),

    prune(now) {
      services.database.run('DELETE FROM check_runs WHERE at < ?', now - KEEP_CHECK_RUNS_MS);
    },
  };
}
