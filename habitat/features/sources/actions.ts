// What the commands of watches do.
import { DAY, parseAge } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import type { Button, Reply } from '../../core/base/reply.ts';
import { plural } from '../../core/base/text.ts';
import type { Answer, CommandContext } from '../../core/conversation/command.ts';
import { nameOfCommand } from '../logs/log-commands.ts';
import { hasLogs } from '../logs/sources.ts';
import type { Project } from '../../core/workspace/config.ts';
import { cardNameOf, FOR_EVER, incidentCard, incidentLine } from '../incidents/cards.ts';
import type { WatchServices } from './context.ts';
import { describeIncident } from '../incidents/evidence.ts';
import { Incidents, isAboutErrors, type Incident } from '../incidents/incidents.ts';
import { ProjectWatch } from './project-watch.ts';
import { forgetWatch } from './register.ts';

const MOST_LISTED = 15;
const BUTTONS_IN_A_ROW = 5;
const LONGEST_MUTE = 365 * DAY;

export async function watch(services: WatchServices, context: CommandContext): Promise<Answer> {
  const { project } = context.project();
  const name = `**${escapeMarkdown(project.id)}**`;
  const duties = dutiesIn(project);
  if (duties.length === 0) {
    throw new JeevesError(
      'NO_LOG_PATTERNS',
      `${project.id} has nothing to watch yet. Tell me where it logs, such as logs/*.log, or give ` +
        'it a healthUrl in config.json.',
    );
  }

  if (!project.watch) {
    // The ends of the logs are marked first, so that nothing written after this answer is missed.
    forgetWatch(services.database, project.id);
    await Promise.all(new ProjectWatch(services, project).lookAtLogs(services.clock.now()));
    services.projects.update(project.id, { watch: true });
  }
  const opening = project.watch ? `${name} is already watched` : `Watching ${name} from now on`;
  return [`${opening}, for:`, ...duties.map((duty) => `- ${duty}`)].join('\n');
}

function dutiesIn(project: Project): string[] {
  const { logPatterns = [], logCommands = [], logMaxAge, statusFile, statusMaxAge } = project;
  const logs = [...logPatterns.map(({ pattern }) => pattern), ...logCommands.map(nameOfCommand)];
  return [
    hasLogs(project) && `errors in ${logs.map(inlineCode).join(', ')}`,
    hasLogs(project) && logMaxAge && `logs that are silent for ${logMaxAge}`,
    statusFile && statusMaxAge && `${inlineCode(statusFile)} growing older than ${statusMaxAge}`,
    project.healthUrl && 'a failing health check',
    project.remote && 'the bridge going down',
  ].filter((duty) => typeof duty === 'string');
}

export function unwatch({ database, projects }: WatchServices, context: CommandContext): Answer {
  const { project } = context.project();
  const name = `**${escapeMarkdown(project.id)}**`;
  if (!project.watch) return `${name} is not being watched.`;

  projects.update(project.id, { watch: false });
  forgetWatch(database, project.id);
  return `I have stopped watching ${name}.`;
}

export function incidents(services: WatchServices, context: CommandContext): Answer {
  const { args } = context;
  if (/^#?\d+$/.test(args) && !services.projects.find(args)) {
    return { ...cardOf(services, incidentIn(services, args)), card: undefined };
  }

  const now = services.clock.now();
  const store = new Incidents(services.database);
  const projectId = args ? context.project().project.id : undefined;
  const isWanted = (incident: Incident): boolean => !projectId || incident.projectId === projectId;
  const open = store.open(projectId).filter(({ mutedUntil }) => mutedUntil <= now);
  const all = [...open, ...store.muted(now).filter(isWanted)];
  const listed = all.slice(0, MOST_LISTED);

  const watched = services.projects
    .list()
    .filter((project) => project.watch && (!projectId || project.id === projectId));
  const coverage =
    watched.length > 0
      ? `Watching ${plural(watched.length, 'project')}.`
      : 'Nothing is being watched: /watch starts that.';
  const heading =
    open.length > 0
      ? `**${plural(open.length, 'open incident')}**`
      : `No open incidents. ${coverage}`;

  const more = all.length > listed.length ? [`…and ${all.length - listed.length} more.`] : [];
  const buttons = listed.map(({ id }) => ({ label: `#${id}`, command: `/incidents #${id}` }));
  return {
    text: [heading, ...listed.map((incident) => incidentLine(incident, now)), ...more].join('\n\n'),
    ...(buttons.length > 0 && { buttons: inRows(buttons) }),
  };
}

function inRows(buttons: Button[]): Button[][] {
  return [...Map.groupBy(buttons, (_, index) => Math.floor(index / BUTTONS_IN_A_ROW)).values()];
}

export function mute(services: WatchServices, context: CommandContext): Answer {
  const [id = '', ...words] = context.args.split(/\s+/);
  const incident = incidentIn(services, id);
  const age = words.length > 0 ? parseAge(words.join(' ')) : undefined;
  if (words.length > 0 && !(age && age <= LONGEST_MUTE)) {
    throw new JeevesError('INVALID_INPUT', 'Give a time of up to a year, such as 30m, 8h or 7d.');
  }

  // Only a single error is muted for good. An outage or a storm would hide the next real one.
  const isOneError = isAboutErrors(incident) && incident.kind !== 'storm';
  const until = !age && isOneError ? FOR_EVER : context.receivedAt + Math.round(age ?? DAY);
  return setMute(services, context, incident.id, until);
}

export function unmute(services: WatchServices, context: CommandContext): Answer {
  return setMute(services, context, incidentIn(services, context.args).id, 0);
}

function setMute(
  services: WatchServices,
  { conversation, tappedCard }: CommandContext,
  id: number,
  mutedUntil: number,
): Answer {
  const { clock, conversations, database } = services;
  const store = new Incidents(database);
  const incident = database.transaction(() => {
    const updated = { ...(store.get(id) as Incident), mutedUntil };
    store.save(updated);
    store.markShown(id, clock.now());
    return updated;
  });

  const card = cardOf(services, incident);
  if (tappedCard === cardNameOf(incident)) return card;

  // The card is brought up to date where it stands, which may be in another chat.
  conversations.post(conversations.alertsFor(incident.projectId) ?? conversation, card);
  return `Incident #${id} is ${mutedUntil ? 'muted' : 'no longer muted'}.`;
}

export async function diagnose(services: WatchServices, context: CommandContext): Promise<Answer> {
  const incident = incidentIn(services, context.args);
  const project = services.projects.get(incident.projectId);
  context.progress(`Looking into incident #${incident.id}`);

  const question = loadPrompt('diagnose-incident', { incident: describeIncident(incident) });
  const answer = await services.agents.askProject(project, question, context.scope);
  return {
    text: `**${escapeMarkdown(project.id)}: incident #${incident.id}**\n\n${answer}`,
    buttons: [[{ label: 'Fix', command: `/fix ${project.id} #${incident.id}` }]],
    onReply: `/ask ${project.id}`,
  };
}

function incidentIn({ database }: WatchServices, text: string): Incident {
  const [, id] = /^#?(\d{1,15})$/.exec(text) ?? [];
  const incident = id && new Incidents(database).get(Number(id));
  if (incident) return incident;

  const cause = id ? `There is no incident #${id}.` : 'Give the number of an incident.';
  throw new JeevesError('INCIDENT_NOT_FOUND', `${cause} /incidents lists them.`, {
    offers: ['/incidents'],
  });
}

function cardOf({ clock, workspace }: WatchServices, incident: Incident): Reply {
  return incidentCard(incident, { now: clock.now(), timeZone: workspace.timeZone() });
}
