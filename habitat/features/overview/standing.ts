// How a project stands right now: up or down, since when, and what is open. It takes only the
// database, so it is as quick in an outage as on a good day.
import { firstFew, oneLine } from '../../core/base/markdown.ts';
import { plural } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import { distinctIn, type Incident } from '../incidents/index.ts';
import { absenceUntil, momentOf } from '../timeline/index.ts';
import type { StandingServices } from './context.ts';

export interface Standing {
  state: keyof typeof MARKS;
  /** One line of Markdown, which begins with a coloured mark. */
  headline: string;
  /** Newest first. It is read in every chat, so it leaves out what belongs to one. */
  open: Incident[];
}

const MARKS = { up: '🟢', down: '🔴', unknown: '⚪' };
const LISTED_INCIDENTS = 3;
const LONGEST_TITLE = 80;

export function standingOf(services: StandingServices, project: Project): Standing {
  const open = distinctIn(
    services.incidents.open({ project: project.id }).filter((one) => !one.conversation),
  );
  const { state, words } = availabilityOf(services, project);
  const mark = open.length > 0 && state !== 'down' ? '🟠' : MARKS[state];

  const count = open.length > 0 ? plural(open.length, 'open incident') : 'no open incidents';
  const facts = [words, ...(open.length > 0 || project.watch ? [count] : [])];
  return { state, headline: `${mark} ${facts.join(' · ')}`, open };
}

export function incidentLines({ clock }: StandingServices, open: Incident[]): string[] {
  const lines = open.map(({ id, title, mutedUntil }) => {
    return `- #${id} ${mutedUntil > clock.now() ? '🔕 ' : ''}${oneLine(title, LONGEST_TITLE)}`;
  });
  return firstFew(lines, LISTED_INCIDENTS);
}

function availabilityOf(
  services: StandingServices,
  { id, watch }: Project,
): { state: Standing['state']; words: string } {
  const { clock, incidents, workspace } = services;
  const moment = (time: number): string => momentOf(time, clock.now(), workspace.timeZone());
  if (!watch) return { state: 'unknown', words: 'Not watched' };

  const absence = absenceUntil(services, clock.now());
  if (absence)
    return { state: 'unknown', words: `Not seen since ${moment(absence.at)}, when I stopped` };

  const availability = incidents.availability(id);
  if (availability.state === 'unknown') {
    return { state: 'unknown', words: 'Watched, but I cannot tell if it is up' };
  }
  const since = `since ${moment(availability.since)}`;
  if (availability.state === 'up') return { state: 'up', words: `Up ${since}` };
  return {
    state: 'down',
    words: `${availability.state === 'down' ? 'Down' : 'Unreachable'} ${since}`,
  };
}
