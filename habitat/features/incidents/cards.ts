import { formatDuration } from '../../core/base/clock.ts';
import { codeBlock, escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import type { Button, Reply } from '../../core/base/reply.ts';
import { clip, clipMiddle, plural } from '../../core/base/text.ts';
import { showTemplate } from '../logs/errors-command.ts';
import { isAboutErrors, type Incident, type IncidentKind } from './incidents.ts';

/** A mute with no end. */
export const FOR_EVER = Number.MAX_SAFE_INTEGER;

const LONGEST_SAMPLE = 900;
const LONGEST_TITLE = 120;

const ERROR_HEADINGS: Partial<Record<IncidentKind, string>> = {
  new: 'New error',
  returned: 'An error is back',
  spiking: 'An error is spiking',
};

const RECOVERIES: Partial<Record<IncidentKind, string>> = {
  'stale-log': 'the logs are moving again',
  'stale-status': 'the status file is fresh again',
  health: 'the health check passes again',
  bridge: 'the bridge is back',
};

export interface Viewpoint {
  now: number;
  timeZone: string;
}

export function cardNameOf({ id }: Incident): string {
  return `incident-${id}`;
}

export function incidentCard(incident: Incident, viewpoint: Viewpoint): Reply {
  const { id, projectId, kind, title, details } = incident;
  const heading = details.patterns === 1 ? 'More errors' : (ERROR_HEADINGS[kind] ?? title);
  const lines = [
    `${markOf(incident, viewpoint.now)} **${escapeMarkdown(`${projectId}: ${heading}`)}** · #${id}`,
    ...evidenceOf(incident),
    ...factsOf(incident, viewpoint),
    ...commitsOf(incident),
  ];
  return {
    card: cardNameOf(incident),
    text: lines.join('\n'),
    buttons: [buttonsOf(incident, viewpoint.now)],
  };
}

/** An edit makes no sound, so the end of an absence gets a message of its own. */
export function recoveryOf(incident: Incident): string | undefined {
  const { id, projectId, kind, state, source, details, startedAt, lastSeenAt } = incident;
  if (state === 'open' || details.unwatched || isAboutErrors(incident)) return undefined;

  const what = kind === 'unreadable' ? `${source} can be read again` : RECOVERIES[kind];
  const lasted = formatDuration(lastSeenAt - startedAt);
  return `🟢 **${escapeMarkdown(projectId)}** has recovered: ${escapeMarkdown(what ?? '')}, after ${lasted}. · #${id}`;
}

/** One entry of a list. */
export function incidentLine(incident: Incident, now: number): string {
  const { id, projectId, title, count, startedAt } = incident;
  const times = isAboutErrors(incident) ? `${plural(count, 'time')} · ` : '';
  const began = `began ${formatDuration(now - startedAt)} ago`;
  const heading = `${markOf(incident, now)} **#${id} ${escapeMarkdown(projectId)}**`;
  return `${heading} · ${times}${began}\n${showTemplate(title, LONGEST_TITLE)}`;
}

function markOf({ state, mutedUntil, details }: Incident, now: number): string {
  if (mutedUntil > now) return '🔕';
  if (state === 'open') return '🔴';
  return details.unwatched || details.superseded ? '⚪' : '🟢';
}

function evidenceOf({ sample, details }: Incident): string[] {
  const { top = [], patterns = 0 } = details;
  // JSON keeps a stack trace on one line, which nobody can read.
  const readable = sample.startsWith('{') ? sample.replaceAll('\\n', '\n') : sample;
  const block = sample ? [codeBlock(clipMiddle(readable, LONGEST_SAMPLE))] : [];
  if (patterns < 2) return block;

  return [
    ...top.map(
      ({ count, template }) =>
        `${plural(count, '×', '×')} ${showTemplate(template, LONGEST_TITLE)}`,
    ),
    ...(patterns > top.length
      ? [`…and ${plural(patterns - top.length, 'other')}. One of them:`]
      : []),
    ...block,
  ];
}

function factsOf(incident: Incident, { now, timeZone }: Viewpoint): string[] {
  const { kind, state, source, count, details, startedAt, lastSeenAt, mutedUntil } = incident;
  const at = (time: number): string => formatTime(time, timeZone);
  const isError = isAboutErrors(incident);
  const facts: string[] = [];

  if (isError) facts.push(`${plural(count, 'time')} in ${escapeMarkdown(source)}`);
  else if (kind !== 'bridge' && source !== 'logs') facts.push(inlineCode(source));

  const { usualPerMinute: usual } = details;
  if (usual !== undefined) {
    facts.push(`Before this: ${usual < 1 ? 'under 1' : `about ${Math.round(usual)}`} a minute`);
  }

  const hasGoneOn = isError && at(lastSeenAt) !== at(startedAt);
  facts.push(`Began ${at(startedAt)}`, ...(hasGoneOn ? [`Last seen ${at(lastSeenAt)}`] : []));

  if (details.unwatched) facts.push('No longer watched.');
  else if (details.superseded) facts.push('It goes on in a newer card.');
  else if (state === 'closed')
    facts.push(isError ? 'It has gone quiet.' : `Recovered ${at(lastSeenAt)}`);

  if (mutedUntil > now)
    facts.push(mutedUntil === FOR_EVER ? 'Muted.' : `Muted until ${at(mutedUntil)}`);
  return facts;
}

function commitsOf({ details: { commits = [] }, startedAt }: Incident): string[] {
  const lines = commits.map(({ id, subject, at }) => {
    const lead = formatDuration(startedAt - at);
    return `${inlineCode(id)} ${escapeMarkdown(clip(subject, 60))} (${lead} before)`;
  });
  return lines.length > 0 ? ['', 'Commits just before:', ...lines] : [];
}

function buttonsOf({ id, projectId, kind, mutedUntil }: Incident, now: number): Button[] {
  const mute =
    mutedUntil > now
      ? { label: 'Unmute', command: `/unmute ${id}` }
      : { label: 'Mute', command: `/mute ${id}` };
  const diagnose = { label: 'Diagnose', command: `/diagnose ${id}` };
  // No change to the code brings a bridge back or opens a file.
  if (kind === 'bridge' || kind === 'unreadable') return [mute];
  return [diagnose, { label: 'Fix', command: `/fix ${projectId} #${id}` }, mute];
}

function formatTime(time: number, timeZone: string): string {
  const parts = { day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit' } as const;
  return new Date(time).toLocaleString('en-GB', { ...parts, timeZone });
}
