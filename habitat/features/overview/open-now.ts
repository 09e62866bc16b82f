// What the orchestrator is told with each question, so that it never answers as if all were well.
import { mayRead, type TurnScope } from '../../core/agent/tool.ts';
import { clip, collapseSpaces, plural } from '../../core/base/text.ts';
import { distinctIn } from '../incidents/index.ts';
import type { OverviewServices } from './context.ts';

const MOST_NAMED = 8;
const LONGEST_TITLE = 80;

export function openIncidents(services: OverviewServices, scope: TurnScope): string[] {
  const { clock, incidents, projects } = services;
  const open = distinctIn(incidents.open())
    .filter((one) => (one.subject.project && !one.conversation) || mayRead(scope, one.conversation))
    .sort((a, b) => Number(!a.details.down) - Number(!b.details.down));
  if (open.length === 0) {
    const all = projects.list();
    const watched = all.filter(({ watch }) => watch).length;
    return watched > 0
      ? [`no incident, with ${watched} of ${plural(all.length, 'project')} watched`]
      : [];
  }

  const named = open
    .slice(0, MOST_NAMED)
    .map(({ id, subject, title, details, reason, mutedUntil }) => {
      const machine = details.machine ?? subject.machine;
      const where = machine ? `machine ${machine}` : subject.project;
      const notes = [
        details.down && reason === 'failing' && 'down',
        mutedUntil > clock.now() && 'muted',
      ];
      // A title comes from a log, so it is quoted.
      const quoted = JSON.stringify(clip(collapseSpaces(title), LONGEST_TITLE));
      return `incident #${id} (${[where, ...notes].filter(Boolean).join(', ')}) ${quoted}`;
    });
  const more = open.length - named.length;
  return more > 0 ? [...named, `${more} more incidents`] : named;
}
