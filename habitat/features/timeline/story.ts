// Gathers what happened to one project, or to all, as far as the reader may know it.
import { Readable } from 'node:stream';
import { mayRead, type TurnScope } from '../../core/agent/tool.ts';
import { SECOND } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { messageOf } from '../../core/base/errors.ts';
import type { Project } from '../../core/workspace/config.ts';
import { gitAt } from '../../git/run.ts';
import type { Services } from '../services.ts';
import type { Entry, Period } from './entry.ts';
import type { Timeline } from './timeline.ts';

export type StoryServices = Pick<Services, 'clock' | 'machines' | 'projects' | 'workspace'> & {
  timeline: Timeline;
};

export interface Question {
  /** Unset for every project and machine. */
  project?: Project;
  period: Period;
  scope: TurnScope;
}

export interface Story {
  project?: Project;
  period: Period;
  /** Oldest first. */
  entries: Entry[];
  /** What the story cannot know, as plain sentences. Without them, silence would read as calm. */
  unseen: string[];
}

const MOST_COMMITS = 50;
const GIT_TIMEOUT_MS = 5 * SECOND;
const AT_ONCE = 5;

export async function gatherStory(services: StoryServices, question: Question): Promise<Story> {
  const { project, period } = question;
  const projects = project ? [project] : services.projects.list();
  const logs: Pick<Story, 'entries' | 'unseen'>[] = await Readable.from(projects)
    .map((one: Project) => commitsOf(services, one, question), { concurrency: AT_ONCE })
    .toArray();

  const unwatched = projects.filter(({ watch }) => !watch).map(({ id }) => id);
  const entries = [...recordedFor(services, question), ...logs.flatMap((log) => log.entries)];
  return {
    project,
    period,
    entries: entries.toSorted((a, b) => a.at - b.at),
    unseen: [
      ...(unwatched.length > 0
        ? [`Not watched, so errors and downtime are unknown: ${unwatched.join(', ')}.`]
        : []),
      ...logs.flatMap((log) => log.unseen),
    ],
  };
}

/** A project's story includes its machine's. A guest's chat or a group reads only the projects'. */
export function recordedFor(
  { machines, timeline }: StoryServices,
  { project, period, scope }: Question,
): Entry[] {
  const machine = project && machines.of(project).id;
  return timeline.during(period).filter(({ subject, kind, conversation }) => {
    if (kind === 'absence') return true;
    if (project && subject.project !== project.id && subject.machine !== machine) return false;
    return (subject.project !== undefined && !conversation) || mayRead(scope, conversation);
  });
}

/** Commits are not recorded, because the live checkout knows them. */
async function commitsOf(
  { clock, machines, workspace }: StoryServices,
  project: Project,
  { period, scope }: Question,
): Promise<Pick<Story, 'entries' | 'unseen'>> {
  const iso = (time: number): string => new Date(time).toISOString();
  const bounds = [`--since=${iso(period.since)}`, `--until=${iso(period.until)}`];
  const deadline = { clock, ms: GIT_TIMEOUT_MS, signal: scope.signal };
  try {
    const log = await withDeadline(deadline, async (signal) => {
      const git = gitAt({ checkout: await machines.filesOf(project), signal });
      return git(['log', `-${MOST_COMMITS + 1}`, ...bounds, '--format=%ct %h %s']);
    });
    const commits = [...workspace.masker.text(log).matchAll(/^(\d+) (.{0,200})/gm)].map(
      ([, seconds, text = '']): Entry => ({
        subject: { project: project.id },
        kind: 'commit',
        text,
        at: Number(seconds) * SECOND,
      }),
    );
    const isCut = commits.length > MOST_COMMITS;
    return {
      entries: commits.slice(0, MOST_COMMITS).reverse(),
      unseen: isCut ? [`${project.id} has more commits than the newest ${MOST_COMMITS}.`] : [],
    };
  } catch (error) {
    scope.signal.throwIfAborted();
    return {
      entries: [],
      unseen: [`The commits of ${project.id} were not read: ${messageOf(error)}`],
    };
  }
}
