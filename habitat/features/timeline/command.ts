// /timeline: what happened, with no model.
import { DAY, MINUTE } from '../../core/base/clock.ts';
import { escapeMarkdown, firstFew, oneLine } from '../../core/base/markdown.ts';
import { isTime, splitPeriod } from '../../core/base/period.ts';
import { inRows, type Button, type Reply } from '../../core/base/reply.ts';
import type { Command, CommandContext } from '../../core/conversation/command.ts';
import { leadingProject } from '../../core/conversation/project-choice.ts';
import type { Project } from '../../core/workspace/config.ts';
import { drawChart } from './chart.ts';
import { foldRuns, linesOf, type Run } from './lines.ts';
import { periodOf } from './period.ts';
import { gatherStory, type Story, type StoryServices } from './story.ts';
import { summarise } from './summary.ts';
import { momentOf } from './times.ts';

const MOST_LINES = 25;
const INCIDENT_BUTTONS = 5;

export function timelineCommand(services: StoryServices): Command {
  return {
    name: 'timeline',
    usage: '[project] [since]',
    description: 'What happened',
    effect: 'read',

    async run(context) {
      const { project, since, until } = readArguments(services, context);
      const period = periodOf(services, { since, until });
      const story = await gatherStory(services, { project, period, scope: context.scope });
      return [...chartOf(services, story), listOf(services, story)];
    },
  };
}

/** `*` is every project, even in a bound chat. */
function readArguments(
  { clock, projects }: StoryServices,
  context: CommandContext,
): { project?: Project; since?: string; until?: string } {
  const { rest, ...ends } = splitPeriod(context.args);
  const withSince = (project: Project | undefined, words: string) => ({
    project,
    since: [words.trim(), ends.since].filter(Boolean).join(' '),
    until: ends.until,
  });
  if (rest.startsWith('*')) return withSince(undefined, rest.slice(1));

  const named = leadingProject(projects, rest);
  if (named) return withSince(named.project, named.rest);

  const all = projects.list();
  const startsAsTime = !rest || /^\d/.test(rest) || isTime(rest, clock.now());
  if (startsAsTime && !context.boundProject) {
    return withSince(all.length === 1 ? all[0] : undefined, rest);
  }
  return withSince(context.project().project, rest);
}

function chartOf({ workspace }: StoryServices, story: Story): Reply[] {
  const { project, entries, errors } = story;
  if (!project || entries.length + errors.length === 0) return [];

  const { png, legend } = drawChart(story, workspace.timeZone());
  const file = { name: `${project.id}.png`, base64: png.toString('base64') };
  return [{ text: legend, file, isSilent: true }];
}

function listOf({ clock, workspace }: StoryServices, story: Story): Reply {
  const { project, period, entries, unseen } = story;
  const [now, timeZone] = [clock.now(), workspace.timeZone()];
  const moment = (time: number): string => momentOf(time, now, timeZone);
  const end = now - period.until < MINUTE ? 'now' : moment(period.until);

  const runs = foldRuns(entries);
  const shown = newestOf(runs, story);
  const left = runs.length - shown.length;
  const summary = summarise(story) ?? (entries.length > 0 ? undefined : 'Nothing was recorded.');
  const lines = [
    `**${escapeMarkdown(project?.id ?? 'All projects')}**, ${moment(period.since)} to ${end}`,
    ...(summary ? [escapeMarkdown(summary)] : []),
    ...firstFew(unseen.map((sentence) => `⚠️ ${oneLine(sentence)}`)),
    '',
    ...(left > 0 ? [`…and ${left} more under Earlier`] : []),
    ...linesOf(shown, { now, timeZone, project: project?.id }),
  ];
  return { text: lines.join('\n').trim(), buttons: buttonsOf(story, shown, left > 0) };
}

/** What began before the period, such as an old outage, is on every page. It must not fill one. */
function newestOf(runs: Run[], { period }: Story): Run[] {
  const newest = runs.slice(-MOST_LINES);
  const within = newest.filter(({ firstAt }) => firstAt >= period.since);
  return runs.length > MOST_LINES && within.length > 0 ? within : newest;
}

function buttonsOf({ project, period }: Story, shown: Run[], isCut: boolean): Button[][] {
  const command = `/timeline ${project?.id ?? '*'}`;
  const iso = (time: number): string => new Date(time).toISOString();
  const until = Math.max(period.since, isCut ? (shown[0]?.firstAt ?? 0) : 0) - 1;
  const since =
    isCut && until >= period.since ? period.since : until - (period.until - period.since);

  const numbers = new Set(shown.flatMap(({ entry }) => entry.incident ?? []));
  const incidents = [...numbers]
    .slice(-INCIDENT_BUTTONS)
    .map((id) => ({ label: `#${id}`, command: `/incidents #${id}` }));
  return [
    ...inRows(incidents, INCIDENT_BUTTONS),
    [
      { label: 'Earlier', command: `${command} ${iso(since)} until ${iso(until)}` },
      ...(period.until - period.since < 6 * DAY
        ? [{ label: 'The week', command: `${command} 7d` }]
        : []),
      ...(project && !project.watch ? [{ label: 'Watch', command: `/watch ${project.id}` }] : []),
    ],
  ];
}
