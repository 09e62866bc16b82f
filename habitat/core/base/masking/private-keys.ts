// Private keys, whole or a line at a time.
import { runFinder } from './runs.ts';
import { spanOf, textAt, textBefore, type Span } from './spans.ts';

const KEY_MARKER = /-----(BEGIN|END) [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
/** A line of a key, with whatever parts it from the last: a line break, an escape or quotes. */
const KEY_LINE =
  /(?:[\s"'`,+#*>|-]|\\{1,4}[nr]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\"]{0,100}){1,200}?([A-Za-z\d/=][A-Za-z\d+/=]*)(?![\w-]*: )/dy;
const LONGEST_KEY = 16_384;

/** Each line of a key is hidden by itself, so that the lines of a file keep their numbers. */
export function findPrivateKeys(text: string): Span[] {
  const markers = markersIn(text);
  return markers.flatMap((marker, index) => {
    if (marker[1] === 'END') return [];
    const start = marker.index + marker[0].length;
    const next = markers[index + 1];
    const body = text.slice(start, Math.min(next?.index ?? Infinity, start + LONGEST_KEY));
    return linesOfKey(body).map((span) => ({ start: start + span.start, end: start + span.end }));
  });
}

function markersIn(text: string): RegExpExecArray[] {
  return text.includes('PRIVATE KEY') ? [...text.matchAll(KEY_MARKER)] : [];
}

function linesOfKey(body: string): Span[] {
  const lines: Span[] = [];
  KEY_LINE.lastIndex = 0;
  for (let match = KEY_LINE.exec(body); match; match = KEY_LINE.exec(body)) {
    const line = spanOf(match, 1);
    const isShort = line.end - line.start < 20;
    // Code that merely names the marker goes on with words, and only a key's last line is short.
    if (!isShort || (lines.length > 0 && /^\W*(?:\\[nr]\W*)*$/.test(body.slice(line.end)))) {
      lines.push(line);
    }
    if (isShort) break;
  }
  return lines;
}

/** PEM has 64 characters to a line, and OpenSSH 70. */
const LINE_LENGTHS = [64, 70];
const findLongRuns = runFinder(/[A-Za-z\d+/]/, 64);
const BEFORE_LINE = /(?:^|[\s"+]|(?<!sha\d{3})-)$/;
const AFTER_LINE = /^(?:",?)?(?:[\r\n]|$)|^\\[nr]/;
const PUBLIC_BLOCK =
  /-----BEGIN [A-Z ]{0,20}(?:CERTIFICATE|PUBLIC KEY)[A-Z ]{0,10}-----[^-]{0,16384}-----END/g;
const BEFORE_KEY_END = /[\n ]([A-Za-z\d+/=]{1,70})\r?\n[^\n]{0,100}$/d;

/** Lines of a key that are seen without its first one: after a filter, or with a time before each. */
export function findLoneKeyLines(text: string): Span[] {
  const looksRight = findLongRuns(text)
    .map((run) => withoutPlus(text, run))
    .filter(
      (run) =>
        LINE_LENGTHS.includes(run.end - run.start) &&
        BEFORE_LINE.test(textBefore(text, run.start, 8)) &&
        AFTER_LINE.test(text.slice(run.end, run.end + 3)) &&
        isBase64(textAt(text, run)),
    );

  // A certificate has lines of the same look, and is no secret.
  const others =
    looksRight.length > 0 ? text.replace(PUBLIC_BLOCK, (block) => ' '.repeat(block.length)) : '';
  const fullLines = looksRight.filter(({ start }) => others[start] !== ' ');

  const lastLines = markersIn(text).flatMap(({ 1: kind, index }) => {
    const before = textBefore(text, index, 200);
    const match = kind === 'END' && BEFORE_KEY_END.exec(before);
    if (!match) return [];
    const { start, end } = spanOf(match, 1);
    return { start: index - before.length + start, end: index - before.length + end };
  });
  return [...fullLines, ...lastLines];
}

/** A diff puts a plus before a line. */
function withoutPlus(text: string, { start, end }: Span): Span {
  const hasPlus = text[start] === '+' && LINE_LENGTHS.includes(end - start - 1);
  return { start: hasPlus ? start + 1 : start, end };
}

/** A hash has letters of one case, and a path has few capitals. */
function isBase64(line: string): boolean {
  return (line.match(/[A-Z]/g)?.length ?? 0) >= 14 && /[a-z]/.test(line) && /[\d+/]/.test(line);
}
