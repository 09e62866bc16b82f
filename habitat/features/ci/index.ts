import { SECOND } from '../../core/base/clock.ts';
import { Repeater } from '../../core/base/repeater.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import { pruneCheckRuns } from './check-runs.ts';
import type { Checks } from './checks.ts';
import { Monitor, type MonitorContext } from './monitor.ts';
import { describeReadiness } from './readiness.ts';
import { ciSource, githubSource } from './source.ts';
import { briefing, statusLines } from './summaries.ts';

export { Checks, type CheckedFixes } from './checks.ts';
export { summaryLines, type CheckSummary } from './lines.ts';
export type { CheckedTask } from './verdict.ts';

const FIRST_ROUND_MS = 5 * SECOND;
const ROUND_MS = 10 * SECOND;

/** CI feedback: /readiness, and blockers as incidents, on /status and before the sub-agent. */
export function ciFeature(context: MonitorContext, checks: Checks): Feature {
  context.incidents.register(ciSource, githubSource);

  const monitor = new Monitor(context, checks);
  const repeater = new Repeater(context, 'Following CI', async (signal) => {
    await monitor.round(signal);
    return ROUND_MS;
  });

  const readiness: Command = {
    name: 'readiness',
    usage: 'project',
    description: "What CI says about a project's current commit",
    effect: 'read',
    run: async (command) =>
      describeReadiness(await checks.readiness(command.project().project, command.signal)),
  };

  return {
    commands: [readiness],
    statusLines: (project) => statusLines(checks, project),
    briefing: (project) => briefing(checks, project),
    start: () => repeater.start(FIRST_ROUND_MS),
    stop: () => repeater.stop(),
    prune: (now) => pruneCheckRuns(context.database, now),
  };
}
