// What the parts of a card have in common.
import { inlineCode } from '../../core/base/markdown.ts';
import { hasRecovered, type Incident } from './incident.ts';
import type { Wording } from './source.ts';
import { clipTitle, inThePast, readable } from './titles.ts';

const LONGEST_TITLE = 120;

/** A source's wording, with Markdown lines that another feature has added. */
export type FullWording = Wording & { facts?: string[] };

/** An incident, with all else that it takes to show it. */
export interface View {
  incident: Incident;
  wording: FullWording;
  subjectName: string;
  /** The others on its card, if it heads one that is shared. */
  others: View[];
  now: number;
  timeZone: string;
}

export function markOf({ incident: { state, mutedUntil, details }, now }: View): string {
  if (mutedUntil > now) return '🔕';
  if (state === 'open') return '🔴';
  return details.unwatched || details.superseded ? '⚪' : '🟢';
}

/** Its title, or that of one of its kinds, as Markdown. */
export function titleOf({ incident, wording }: View, title = incident.title): string {
  const { showTitle = inlineCode } = wording;
  const text = hasRecovered(incident) ? inThePast(title) : title;
  return showTitle(clipTitle(readable(text), LONGEST_TITLE));
}
