// How an incident reads in the chat. What is particular to its source comes in as a `Wording`.
import { formatDuration } from '../../core/base/clock.ts';
import { codeBlock, escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import type { Button, Reply } from '../../core/base/reply.ts';
import { clip, clipMiddle, plural } from '../../core/base/text.ts';
import { FOR_EVER, isCounted, type Incident } from './incident.ts';
import type { Wording } from './source.ts';

const LONGEST_SAMPLE = 900;
const LONGEST_TITLE = 120;
const LONGEST_HEADING = 200;

/** An incident, with all else that it takes to show it. */
export interface View {
  incident: Incident;
  wording: Wording;
  subjectName: string;
  now: number;
  timeZone: string;
}

export function cardOf(view: View): Reply {
  const { incident, wording, subjectName } = view;
  const heading = `${subjectName}: ${clip(wording.heading ?? incident.title, LONGEST_HEADING)}`;
  const lines = [
    `${markOf(view)} ${wording.headline ?? `**${escapeMarkdown(heading)}**`} · #${incident.id}`,
    ...kindsOf(view),
    ...(wording.body ?? sampleOf(incident)),
    ...factsOf(view),
    ...commitsOf(incident),
  ];
  return { card: `incident-${incident.id}`, text: lines.join('\n'), buttons: [buttonsOf(view)] };
}

/** An edit makes no sound, so the end of a state gets a message of its own. */
export function recoveryOf({ incident, wording, subjectName }: View): Reply | undefined {
  const { recovery } = wording;
  const { id, state, details, startedAt, lastSeenAt } = incident;
  if (state === 'open' || details.unwatched || isCounted(incident)) return undefined;
  if (typeof recovery === 'object') return recovery ?? undefined;

  const recovered = `🟢 **${escapeMarkdown(subjectName)}** has recovered`;
  const what = recovery ? `: ${escapeMarkdown(recovery)}` : ` from ${titleOf(incident.title, {})}`;
  return { text: `${recovered}${what}, after ${formatDuration(lastSeenAt - startedAt)}. · #${id}` };
}

/** One entry of a list. */
export function listEntryOf(view: View): string {
  const { incident, wording, subjectName, now } = view;
  const times = isCounted(incident) ? `${plural(incident.count, 'time')} · ` : '';
  const began = `began ${formatDuration(now - incident.startedAt)} ago`;
  const heading = `${markOf(view)} **#${incident.id} ${escapeMarkdown(subjectName)}**`;
  return `${heading} · ${times}${began}\n${titleOf(incident.title, wording)}`;
}

function titleOf(title: string, { showTitle = inlineCode }: Wording): string {
  return showTitle(clip(title, LONGEST_TITLE));
}

function markOf({ incident: { state, mutedUntil, details }, now }: View): string {
  if (mutedUntil > now) return '🔕';
  if (state === 'open') return '🔴';
  return details.unwatched || details.superseded ? '⚪' : '🟢';
}

/** The commonest kinds of event in a summary. */
function kindsOf({ incident, wording }: View): string[] {
  const { top = [], kinds = 0 } = incident.details;
  if (kinds < 2) return [];
  return [
    ...top.map(({ count, title }) => `${plural(count, '×', '×')} ${titleOf(title, wording)}`),
    ...(kinds > top.length ? [`…and ${plural(kinds - top.length, 'other')}. One of them:`] : []),
  ];
}

function sampleOf({ sample }: Incident): string[] {
  // JSON keeps a stack trace on one line, which nobody can read.
  const readable = sample.startsWith('{') ? sample.replaceAll('\\n', '\n') : sample;
  return sample ? [codeBlock(clipMiddle(readable, LONGEST_SAMPLE))] : [];
}

function factsOf({ incident, wording, now, timeZone }: View): string[] {
  const { state, place, count, details, startedAt, lastSeenAt, mutedUntil } = incident;
  const at = (time: number): string => formatTime(time, timeZone);
  const counted = isCounted(incident);
  const facts: string[] = [];

  if (counted) facts.push(plural(count, 'time') + (place && ` in ${escapeMarkdown(place)}`));
  else if (place) facts.push(inlineCode(place));

  const { usualPerMinute: usual } = details;
  if (usual !== undefined) {
    facts.push(`Before this: ${usual < 1 ? 'under 1' : `about ${Math.round(usual)}`} a minute`);
  }

  facts.push(`Began ${at(startedAt)}`);
  if (counted && at(lastSeenAt) !== at(startedAt)) facts.push(`Last seen ${at(lastSeenAt)}`);

  if (details.unwatched) facts.push(wording.abandoned ?? 'No longer watched.');
  else if (details.superseded) facts.push('It goes on in a newer card.');
  else if (state === 'closed') {
    facts.push(counted ? 'It has gone quiet.' : `Recovered ${at(lastSeenAt)}`);
  }

  if (mutedUntil > now) {
    facts.push(mutedUntil === FOR_EVER ? 'Muted.' : `Muted until ${at(mutedUntil)}`);
  }
  return facts;
}

function commitsOf({ details: { commits = [] }, startedAt }: Incident): string[] {
  const lines = commits.map(({ id, subject, at }) => {
    const lead = formatDuration(startedAt - at);
    return `${inlineCode(id)} ${escapeMarkdown(clip(subject, 60))} (${lead} before)`;
  });
  return lines.length > 0 ? ['', 'Commits just before:', ...lines] : [];
}

function buttonsOf({ incident: { id, mutedUntil }, wording, now }: View): Button[] {
  const { canDiagnose = true, buttons = [] } = wording;
  return [
    ...(canDiagnose ? [{ label: 'Diagnose', command: `/diagnose ${id}` }] : []),
    ...buttons,
    mutedUntil > now
      ? { label: 'Unmute', command: `/unmute ${id}` }
      : { label: 'Mute', command: `/mute ${id}` },
  ];
}

function formatTime(time: number, timeZone: string): string {
  const parts = { day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit' } as const;
  return new Date(time).toLocaleString('en-GB', { ...parts, timeZone });
}
