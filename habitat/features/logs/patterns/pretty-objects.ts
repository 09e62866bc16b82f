// An entry that is an object, indented over several lines: JSON, or what Node's `inspect` prints.
import { hasLevel } from './fields.ts';
import type { OpenedLines } from './wrappers.ts';

interface PrettyObject {
  /** As JSON on one line. */
  text: string;
  last: number;
  /** Whether the lines end inside it. */
  isOpen: boolean;
}

const LONGEST_OBJECT = 500;
/** A field whose value is a string, or the next piece of that string. */
const INSPECTED = /^ +(?:(\w+): )?(['"`])(.*)\2( \+|,)?$/;

export function prettyObjectAt(lines: OpenedLines, first: number): PrettyObject | undefined {
  if (lines.body(first) !== '{' || !/^\s+(?:"|\w+: )/.test(lines.body(first + 1))) return undefined;

  const inside: string[] = [];
  let last = first;
  while (last < first + LONGEST_OBJECT && /^\s/.test(lines.body(last + 1)))
    inside.push(lines.body(++last));
  const isOpen = last === lines.length - 1;
  if (!isOpen && !/^\},?$/.test(lines.body(++last))) return undefined;

  const text = inside[0]?.trim().startsWith('"')
    ? `{${inside.join('')}${isOpen ? '' : '}'}`
    : inspected(inside);
  return text === undefined ? undefined : { text, last, isOpen };
}

/** Undefined for an object with no level, which may hold an error that its lines will show. */
function inspected(lines: string[]): string | undefined {
  const fields: Record<string, string> = {};
  let unfinished: string | undefined;
  for (const line of lines) {
    const [, key = unfinished, , piece = '', ending] = INSPECTED.exec(line) ?? [];
    const text = piece.replaceAll('\\n', '\n');
    if (key && unfinished) fields[key] += text;
    else if (key) fields[key] ??= text;
    unfinished = ending === ' +' ? key : undefined;
  }
  return hasLevel(fields) ? JSON.stringify(fields) : undefined;
}
