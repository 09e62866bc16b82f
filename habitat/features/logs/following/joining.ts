// An error and its stack trace may be written in pieces, with a look in between. The last event is
// held back while more may join it, and what still comes too late makes no second error.
import { SECOND } from '../../../core/base/clock.ts';
import { eventsIn } from '../patterns/events.ts';

/** The part of a cursor that joins one look to the next. Its texts are masked. */
export interface Joint {
  /** Lines that have been read and not yet handed over. */
  held?: string;
  /** Both ends of the error that was handed over last, while nothing has followed it. */
  told?: string;
  /** When either of them last gained a line. */
  joinedAt?: number;
}

/** `burst` holds all lines for one look, so that errors which come together are judged together. */
export type Pace = 'burst' | 'growing' | 'still';

const AWAIT_REST_MS = 10 * SECOND;
const LONGEST_HELD = 64 * 1024;
const LINES_LOOKED_AT = 300;
const TOLD_LINES = 3;
const LONGEST_TOLD_LINE = 1000;

/** The lines that are ready to be examined, and what is kept for the next look. */
export function join(
  before: Joint,
  gained: string[],
  pace: Pace,
  now: number,
): { lines: string[]; joint: Joint } {
  // The date may have been set back.
  const isRecent = Math.abs(now - (before.joinedAt ?? -Infinity)) < AWAIT_REST_MS;
  const late = isRecent && before.told ? lateLinesOf(before.told.split('\n'), gained) : 0;
  const lines = (before.held?.split('\n') ?? []).concat(gained.slice(late));
  const joinedAt = gained.length > 0 ? now : before.joinedAt;
  if (lines.length === 0) return { lines, joint: { held: undefined, told: before.told, joinedAt } };

  const from = Math.max(0, lines.length - LINES_LOOKED_AT);
  const last = [...eventsIn(lines.slice(from))].at(-1);
  const start = from + (last?.first ?? 0);
  const isTrouble = last?.level === 'error' || last?.level === 'warn';
  const isOpen =
    (last?.isUnfinished && (isRecent || gained.length > 0)) || (isTrouble && pace !== 'still');

  const starts = [...(pace === 'burst' ? [0] : []), ...(isOpen ? [start] : [])];
  const held = lines.splice(starts.find((index) => isSmall(lines, index)) ?? lines.length);
  const told =
    held.length === 0 && last?.level === 'error' ? endsOf(lines.slice(start)) : undefined;
  return { lines, joint: { held: held.join('\n') || undefined, told, joinedAt } };
}

/** How many of the new lines are the rest of an error that has been told. */
function lateLinesOf(told: string[], gained: string[]): number {
  const [opening] = eventsIn(gained.filter((line) => line.trim() !== '').slice(0, 1));
  if (opening?.level !== 'none') return 0;

  const [joined] = eventsIn(told.concat(gained));
  return Math.max(0, (joined?.last ?? 0) + 1 - told.length);
}

function isSmall(lines: string[], from: number): boolean {
  let length = 0;
  for (let index = from; index < lines.length && length <= LONGEST_HELD; index++) {
    length += (lines[index]?.length ?? 0) + 1;
  }
  return length <= LONGEST_HELD;
}

function endsOf(event: string[]): string {
  return event
    .filter((_line, index) => index < TOLD_LINES || index >= event.length - TOLD_LINES)
    .map((line) => line.slice(0, LONGEST_TOLD_LINE))
    .join('\n');
}
