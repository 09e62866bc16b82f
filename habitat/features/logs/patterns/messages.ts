// A message that is not all on its first line. The first line alone, such as "Channel error:", would
// make one kind of many troubles.
import { clip } from '../../../core/base/text.ts';
import { readEntry } from './entry.ts';
import { INDENTED } from './extent.ts';
import { frameIn } from './frames.ts';
import type { Entry } from './header.ts';
import { LONGEST_HEAD } from './heads.ts';
import { EXCEPTION, levelNamed } from './levels.ts';
import { LONGEST_HEADER, type OpenedLines } from './wrappers.ts';

/** What has been read of an event, up to its line `last`. */
type Opening = Entry & { last: number };

/** .NET's console logger puts the category on the first line, and the message under it. */
const DOTNET_HEADER = /(?:^| )(?:trce|dbug|info|warn|fail|crit): [\w.`+]+\[\d+\]$/;
const ERLANG_REPORT = /^=([A-Z]+) REPORT==== /;
const ERLANG_REASON = /^(?:exception \w+|reason): |^\*\* Reason for termination/i;
/** npm, and Erlang with its time and process, put one header before each line of a message. */
const SHARED_HEADER = /^npm (?:error|ERR!)|^[\d:. +-]{20,40} \[\w+\] <\d+\.\d+\.\d+>/;
const NPM_ENDING = 'A complete log of this run';
/** SQL Server gives an error's number one line, and its words the next. */
const LEADS_IN = /:$|, Severity: \d+, State: \d+\.$/;
/** The JVM leaves out the stack of an exception that is thrown often, and so do some libraries. */
const STACKLESS = /^(?:[a-z]\w*\.){2,}[A-Z][\w$]*(?:Exception|Error)(?::|$)/;
const MOST_LINES = 200;
const LONGEST_JOINED = 300;

/** Reads the message of a header that has none, or that is repeated before each of its lines. */
export function takeMessage(lines: OpenedLines, event: Opening, body: string): void {
  if (body.endsWith(']') && DOTNET_HEADER.test(body.slice(0, LONGEST_HEADER)))
    takeIndented(lines, event);
  else if (body.startsWith('=')) takeReport(lines, event, body);
  else if (event.level === 'error') takeRepeated(lines, event, body);
}

/** Adds what an error with no trace leads in to. `head` is the line that its message ends on. */
export function takeSequel(lines: OpenedLines, event: Opening, head: number): void {
  if (event.trace) return;
  const text = lines.body(head + 1).slice(0, LONGEST_HEAD);
  const isLogged = !event.isImplied && !EXCEPTION.test(event.message);
  if (isLogged && STACKLESS.test(text)) {
    event.last = Math.max(event.last, head + 1);
    return reword(event, [`${event.message.replace(/:$/, '')}:`, text]);
  }
  if (!LEADS_IN.test(event.message.trimEnd())) return;
  const { level, message } = readEntry(text);
  const isTaken = event.last > head;
  const isDated = /\d:\d\d:\d\d/.test(lines.raw(head + 1).slice(0, LONGEST_HEADER));
  const isOwn = level === 'none' && !(isDated && event.message.trimEnd().endsWith(':'));
  if (!(isTaken || isOwn) || !/\p{L}/u.test(text) || frameIn(text)) return;

  event.last = Math.max(event.last, head + 1);
  reword(event, [event.message, isDated ? message : text]);
}

function takeIndented(lines: OpenedLines, event: Opening): void {
  const below = (): string => lines.body(event.last + 1);
  for (; INDENTED.test(below()); event.last++) {
    // Scopes come first.
    if (below().trimStart().startsWith('=> ')) continue;
    event.written = event.message;
    event.message = below().slice(0, LONGEST_HEAD).trim();
    event.last++;
    return;
  }
}

function takeReport(lines: OpenedLines, event: Opening, body: string): void {
  const [, name] = ERLANG_REPORT.exec(body) ?? [];
  if (!name) return;
  event.level = name === 'PROGRESS' ? 'info' : (levelNamed(name) ?? 'error');
  const texts = takeWhile(lines, event, (line) => /\S/.test(line) && !ERLANG_REPORT.test(line));
  if (texts.length > 0) reword(event, reasonIn(texts) ?? texts);
}

function takeRepeated(lines: OpenedLines, event: Opening, body: string): void {
  const [shared] = SHARED_HEADER.exec(body) ?? [];
  if (!shared) return;
  // Each run of npm ends by saying where its log is, and the next opens with a code.
  const belongs = (line: string): boolean =>
    line.startsWith(shared) && !line.startsWith(' code ', shared.length);
  const texts = takeWhile(lines, event, belongs).map((text) => text.slice(shared.length).trim());
  const said = texts.filter((text) => !text.startsWith(NPM_ENDING));
  if (said.length > 0) reword(event, reasonIn(said) ?? [event.message, ...said]);
}

/** A crash report is mostly the state of a process. Its reason and the line after it say what broke. */
function reasonIn(texts: string[]): string[] | undefined {
  const at = texts.findIndex((text) => ERLANG_REASON.test(text));
  return at < 0 ? undefined : texts.slice(at, at + 2);
}

function takeWhile(
  lines: OpenedLines,
  event: Opening,
  belongs: (line: string) => boolean,
): string[] {
  const texts: string[] = [];
  while (texts.length < MOST_LINES && belongs(lines.body(event.last + 1))) {
    texts.push(lines.body(++event.last).slice(0, LONGEST_JOINED).trim());
  }
  return texts;
}

function reword(event: Opening, texts: string[]): void {
  const [opening = '', ...rest] = texts.map((text) => text.trim()).filter(Boolean);
  event.written ??= event.message;
  event.message = clip(`${opening} ${clip(rest.join(' '), LONGEST_JOINED)}`.trim(), LONGEST_HEAD);
}
