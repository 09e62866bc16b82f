import { endOf, isBlank, slice, type Formatted } from './formatted.ts';

export const LONGEST_MESSAGE = 4096;

// Telegram ignores entities past the hundredth, and refuses about 9.5 KB of them.
const MOST_ENTITIES = 100;
const MOST_ENTITY_BYTES = 9000;

/** Where one part ends, and where the next one starts. */
type Cut = [end: number, next: number];

/** As few messages as possible, cut between paragraphs unless that would take more of them. */
export function splitMessage(whole: Formatted, limit = LONGEST_MESSAGE): Formatted[] {
  const byLine = cutUp(whole, limit, false);
  if (byLine.length <= 1) return byLine;

  const byParagraph = cutUp(whole, limit, true);
  return byParagraph.length <= byLine.length ? byParagraph : byLine;
}

/** The start of a text, cut as a message would be. */
export function firstPart(whole: Formatted, limit: number): Formatted {
  return slice(whole, 0, findCut(whole, limit, false)[0]);
}

function cutUp(whole: Formatted, limit: number, byParagraph: boolean): Formatted[] {
  const parts = [];
  for (let rest = whole; rest.text !== '';) {
    const [end, next] = findCut(rest, limit, byParagraph);
    parts.push(slice(rest, 0, end));
    rest = slice(rest, next);
  }
  return parts.filter(({ text }) => !isBlank(text));
}

function findCut(rest: Formatted, limit: number, byParagraph: boolean): Cut {
  const { text } = rest;
  const room = Math.min(limit, entityRoom(rest));
  if (text.length <= room) return [text.length, text.length];

  const paragraphEnd = byParagraph ? text.lastIndexOf('\n\n', room) : -1;
  if (paragraphEnd > 0 && !isInCode(rest, paragraphEnd)) return [paragraphEnd, paragraphEnd + 2];

  // A line that no message could hold is cut anyway, so it may as well fill this one.
  const lineEnd = text.lastIndexOf('\n', room);
  const nextLineEnd = text.indexOf('\n', lineEnd + 1);
  const nextLineFits = (nextLineEnd < 0 ? text.length : nextLineEnd) - lineEnd - 1 <= limit;
  if (lineEnd > 0 && nextLineFits) {
    if (isInCode(rest, lineEnd)) return [lineEnd, lineEnd + 1];
    return [lineEnd - Number(text[lineEnd - 1] === '\n'), lineEnd + 1];
  }

  const wordStart = text.lastIndexOf(' ', room - 1) + 1;
  const end = startOfCharacter(text, wordStart > room * 0.9 ? wordStart : room);
  return [end, end];
}

/** How far the text can go before it has too many entities. They are in the order of their start. */
function entityRoom({ entities }: Formatted): number {
  let bytes = 0;
  const firstTooMany = entities.find((entity, index) => {
    bytes += Buffer.byteLength(JSON.stringify(entity)) + 1;
    return index === MOST_ENTITIES || bytes > MOST_ENTITY_BYTES;
  });
  return firstTooMany?.offset ?? Infinity;
}

function isInCode({ entities }: Formatted, at: number): boolean {
  return entities.some(
    (entity) => entity.type === 'pre' && entity.offset <= at && at < endOf(entity),
  );
}

/** A character as people see it, such as a flag or an accented letter, can be many code points. */
function startOfCharacter(text: string, at: number): number {
  const start = new Intl.Segmenter().segment(text.slice(0, at + 2)).containing(at)?.index;
  if (start) return start;

  // One character fills the whole message, so only surrogate pairs can be kept together.
  return text.slice(0, at).isWellFormed() ? at : at + (at > 1 ? -1 : 1);
}
