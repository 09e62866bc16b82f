// Front matter as people type it. It looks like YAML, but holds sentences, in which YAML would take
// `#`, `*`, `@`, `!`, `&`, `[` and `:` for syntax, and `no` or `1.10` for something other than text.
// So it is parted by its keys here, and each value is read as the kind that its field holds.
import { JeevesError } from '../base/errors.ts';
import { readValue, textOf, type FieldKind, type Line } from './front-matter-values.ts';
import { isSwitchedOff, knownKey, nearestKey, quoteKey } from './spelling.ts';

export type FieldKinds = Record<string, FieldKind>;

export interface UnknownKey {
  typed: string;
  line: number;
  /** The field that it is a near miss of. */
  meant?: string;
}

export interface FrontMatter<Kinds extends FieldKinds> {
  /** A key with nothing after it counts as left out, unless it is for prose. */
  fields: { [Key in keyof Kinds]?: Kinds[Key] extends 'lines' | 'words' ? string[] : string };
  body: string;
  unknown: UnknownKey[];
  /** Sentences that begin with a line number, about what may not be read as it was meant. */
  remarks: string[];
}

/** A key, and the lines of its value. The first of those is what follows the colon. */
interface Entry {
  typed: string;
  line: number;
  lines: Line[];
}

const FENCE = /^[ \t]*---+[ \t]*$/;
const LIST_MARK = /^(?:[-*•+\]}]|\d+[.)]\s)/;
const KEY = /^["']?([^#[{].{0,99}?)["']?:(?:\s|$)(.*)/s;
const KEY_WITHOUT_SPACE = /^([\w-]+):(?!\/\/)(.*)/s;

/** Parts a Markdown file's front matter from its body. `source` names the file in errors. */
export async function readFrontMatter<Kinds extends FieldKinds>(
  text: string,
  source: string,
  kinds: Kinds,
): Promise<FrontMatter<Kinds>> {
  const invalid = (line: number, cause: string): JeevesError =>
    new JeevesError('INVALID_INPUT', `${source}, line ${line}: ${cause}. Correct that line.`);
  const known = Object.keys(kinds);
  const { head, body, remarks } = splitFile(text, known);
  const unknown: UnknownKey[] = [];
  const seen = new Set<string>();
  const chosen = new Map<string, Entry>();

  for (const entry of entriesIn(await withoutBraces(head), invalid)) {
    const { typed, line } = entry;
    if (seen.has(typed)) throw invalid(line, `${quoteKey(typed)} is given twice`);
    seen.add(typed);

    const key = knownKey(typed, known);
    const rival = key && chosen.get(key);
    if (!key) {
      if (!isSwitchedOff(typed)) unknown.push({ typed, line, meant: nearestKey(typed, known) });
    } else if (!rival) {
      chosen.set(key, entry);
    } else {
      const [winner, loser] = typed === key ? [entry, rival] : [rival, entry];
      chosen.set(key, winner);
      remarks.push(
        `line ${loser.line}: ${quoteKey(loser.typed)} is ignored, since ${quoteKey(winner.typed)} is given as well. Keep one of them.`,
      );
    }
  }

  const fields: Record<string, string | string[]> = {};
  for (const [key, { lines }] of chosen) {
    const value = await readValue(lines, kinds[key] ?? 'text', remarks);
    if (value.length > 0 || kinds[key] === 'prose') fields[key] = value;
  }
  return { fields: fields as FrontMatter<Kinds>['fields'], body, unknown, remarks };
}

export function describeUnknown({ typed, line, meant }: UnknownKey, kinds: FieldKinds): string {
  const advice = meant
    ? `Did you mean ${quoteKey(meant)}?`
    : `The keys are ${Object.keys(kinds).join(', ')}.`;
  return `line ${line}: ${quoteKey(typed)} is ignored. ${advice}`;
}

function splitFile(
  text: string,
  known: string[],
): { head: Line[]; body: string; remarks: string[] } {
  const all = text.replace(/^\ufeff/, '').split(/\r\n?|\n/);
  const start = all.findIndex((line) => line.trim());
  const opening = all[start] ?? '';
  // A rule that is indented further belongs to a value.
  const isClosing = (line: string): boolean =>
    FENCE.test(line) && line.indexOf('-') <= opening.indexOf('-');
  const end = all.findIndex((line, index) => index > start && isClosing(line));

  if (!FENCE.test(opening) || end < 0) {
    const first = keyIn((FENCE.test(opening) ? all[start + 1] : opening) ?? '');
    const remarks =
      first && knownKey(first.typed, known) && all.some((line) => FENCE.test(line))
        ? [
            `line ${start + 1}: this is read as plain text. Put front matter between two lines of ---.`,
          ]
        : [];
    return { head: [], body: all.join('\n').trim(), remarks };
  }

  const head = all.slice(start + 1, end).map((line, index) => ({
    number: start + 2 + index,
    indent: line.length - line.trimStart().length,
    text: line.trim(),
  }));
  const body = all.slice(end + 1).join('\n');
  return { head, body: body.trim(), remarks: [] };
}

/** A program may write all of the front matter as one `{ … }`. */
async function withoutBraces(head: Line[]): Promise<Line[]> {
  const first = head.find(({ text }) => text);
  if (!first?.text.startsWith('{')) return head;

  const { parseDocument } = await import('yaml');
  const document = parseDocument(textOf(head), { prettyErrors: false });
  if (document.errors.length > 0) return head;
  return Object.entries(document.toJS() as object)
    .filter(([, value]) => value !== null)
    .map(([key, value]) => ({ ...first, text: `${key}: ${JSON.stringify(value)}` }));
}

function entriesIn(head: Line[], invalid: (line: number, cause: string) => Error): Entry[] {
  const isContent = ({ text }: Line): boolean => text !== '' && !text.startsWith('#');
  const margin = head.find(isContent)?.indent ?? 0;
  const entries: Entry[] = [];

  for (const line of head) {
    const { typed, rest = '' } = (line.indent <= margin && keyIn(line.text)) || {};
    const last = entries.at(-1);
    if (typed) {
      const lines = [{ ...line, text: rest }];
      entries.push({ typed, line: line.number, lines });
    } else if (line.indent <= margin && line.text.startsWith('#')) {
      continue;
    } else if (last && (line.indent > margin || !line.text || LIST_MARK.test(line.text))) {
      last.lines.push(line);
    } else if (isContent(line)) {
      throw invalid(line.number, 'expected "name: value". A line that continues one is indented');
    }
  }
  return entries;
}

function keyIn(text: string): { typed: string; rest: string } | undefined {
  if (LIST_MARK.test(text)) return undefined;
  const [, typed, rest = ''] = KEY.exec(text) ?? KEY_WITHOUT_SPACE.exec(text) ?? [];
  return typed ? { typed: typed.trim(), rest: rest.trim() } : undefined;
}
