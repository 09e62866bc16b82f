// /agents and /status: a card for each project, or all of them at a glance.
import { Readable } from 'node:stream';
import { SECOND } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { codeOf, messageOf } from '../../core/base/errors.ts';
import { escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import type { Button, Reply } from '../../core/base/reply.ts';
import { clip, plural } from '../../core/base/text.ts';
import type { Answer, CommandContext } from '../../core/conversation/command.ts';
import type { Project } from '../../core/workspace/config.ts';
import { incidentLines, standingOf } from '../overview/index.ts';
import type { CommandServices } from './services.ts';
import { describeBriefly, describeFully, titleOf, type Report } from './status-text.ts';
import { projectStatus } from './status.ts';

/** More cards than this at once would flood a phone. */
const MOST_CARDS = 5;
const PAGE_PROJECTS = 20;
const AT_ONCE = 5;
/** One server that does not answer must not hold up the others. */
const PATIENCE_MS = 20 * SECOND;
const CARD = 'status:';
const PIN_BOARD = { label: 'Pin a board', command: '/board' };
const GLANCE = `${CARD}all:`;

const NO_PROJECTS =
  'There are no projects yet. Clone one with /clone and its URL, ' +
  `or register a folder with ${inlineCode('jeeves agent add PATH')}.`;

export async function showAgents(
  services: CommandServices,
  context: CommandContext,
): Promise<Answer> {
  const projects = services.projects.list();
  if (projects.length === 0) return NO_PROJECTS;
  if (projects.length > MOST_CARDS) return glance(services, context, 1);

  const reports = await reportAll(services, projects, context.signal);
  return reports.map((report) => ({
    text: [
      titleOf(report.project),
      inlineCode(report.project.projectPath),
      ...describeBriefly(report),
    ].join('\n'),
    buttons: [projectButtons(report.project, 'Refresh')],
    card: `${CARD}${context.scope.turnId}:${report.project.id}`,
  }));
}

/** `/status *` is every project even in a bound chat, and `/status *2` its second page. */
export async function showStatus(
  services: CommandServices,
  context: CommandContext,
): Promise<Answer> {
  const { args, boundProject, tappedCard, signal } = context;
  const projects = services.projects.list();
  const page = /^\*(\d*)$/.exec(args);
  const wantsAll = page !== null || (!args && !boundProject);

  if (wantsAll && projects.length === 0) return NO_PROJECTS;
  if (wantsAll && projects.length > 1) return glance(services, context, Number(page?.[1]) || 1);

  const project = (wantsAll && projects[0]) || context.project().project;
  const report = await reportOn(services, project, signal);
  const buttons = [projectButtons(project, 'Refresh')];
  buttons.push([
    ...(report.standing.incidents.length > 0
      ? [{ label: 'Incidents', command: `/incidents ${project.id}` }]
      : []),
    { label: 'Timeline', command: `/timeline ${project.id}` },
    tappedCard?.startsWith(GLANCE) ? { label: 'All projects', command: '/status *' } : PIN_BOARD,
  ]);

  return {
    text: [titleOf(project), ...describeFully(report), stamp(services)].join('\n'),
    buttons,
    card: cardFor(context, CARD),
  };
}

async function glance(
  services: CommandServices,
  context: CommandContext,
  wanted: number,
): Promise<Reply> {
  const all = services.projects.list();
  const pages = Math.ceil(all.length / PAGE_PROJECTS);
  const page = Math.min(wanted, pages);
  const projects = all.slice((page - 1) * PAGE_PROJECTS, page * PAGE_PROJECTS);

  const reports = await reportAll(services, projects, context.signal);
  const blocks = reports.map((one) => [titleOf(one.project), ...describeBriefly(one)].join('\n'));
  const position = pages > 1 ? `Page ${page} of ${pages}, ${plural(all.length, 'project')}. ` : '';

  const controls = [{ label: 'Refresh', command: `/status *${page}` }];
  if (pages > 1) controls.push({ label: 'More', command: `/status *${(page % pages) + 1}` });
  return {
    text: [...blocks, position + stamp(services)].join('\n\n'),
    buttons: [...glanceButtons(projects), [...controls, PIN_BOARD]],
    card: cardFor(context, GLANCE),
  };
}

/** A few projects get a row each. Many get one button each, which opens the project's card. */
function glanceButtons(projects: Project[]): Button[][] {
  if (projects.length <= MOST_CARDS) {
    return projects.map((project) => projectButtons(project, clip(project.id, 20)));
  }
  const buttons = projects.map(({ id }) => ({ label: clip(id, 20), command: `/status ${id}` }));
  return Array.from({ length: Math.ceil(buttons.length / 2) }, (_, row) =>
    buttons.slice(2 * row, 2 * row + 2),
  );
}

export function projectButtons({ id }: Project, statusLabel: string): Button[] {
  const status = { label: statusLabel, command: `/status ${id}` };
  const logs = { label: 'Logs', command: `/logs ${id}` };
  const errors = { label: 'Errors', command: `/errors ${id}` };
  const ask = { label: 'Ask', command: `/ask ${id}` };
  return statusLabel === 'Refresh' ? [logs, errors, status, ask] : [status, logs, errors, ask];
}

/** A tap edits its own status card. One on any other card, such as an alert, leaves that alone. */
function cardFor({ tappedCard, scope }: CommandContext, kind: string): string {
  return tappedCard?.startsWith(CARD) ? tappedCard : kind + scope.turnId;
}

/** Shows that a refresh took place even when nothing has changed. */
function stamp({ clock, workspace }: CommandServices): string {
  const time = new Date(clock.now()).toLocaleTimeString('en-GB', {
    timeZone: workspace.timeZone(),
  });
  return `_As of ${time}_`;
}

function reportAll(
  services: CommandServices,
  projects: Project[],
  signal: AbortSignal,
): Promise<Report[]> {
  return Readable.from(projects)
    .map((project: Project) => reportOn(services, project, signal), { concurrency: AT_ONCE })
    .toArray();
}

async function reportOn(
  services: CommandServices,
  project: Project,
  signal: AbortSignal,
): Promise<Report> {
  const { clock, machines } = services;
  const deadline = { clock, ms: PATIENCE_MS, signal, message: 'It did not answer in 20 s.' };
  const [status, extras] = await Promise.all([
    withDeadline(deadline, (either) => projectStatus(services, project, either)).catch(
      (error: unknown) => ({ problem: messageOf(error) }),
    ),
    withDeadline(deadline, () => services.statusLines(project)).catch((error: unknown) =>
      codeOf(error) === 'TIMEOUT' ? [] : [`⚠️ ${escapeMarkdown(messageOf(error))}`],
    ),
  ]);
  signal.throwIfAborted();
  const { headline, open } = standingOf(services, project);
  const standing = { headline, incidents: incidentLines(services, open) };
  return { project, machine: machines.of(project), standing, status, extras, now: clock.now() };
}
