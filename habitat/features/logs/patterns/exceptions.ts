// Tells one bug from another by where it was thrown, as error trackers do. Nothing here reads a log,
// so an exception that arrives as data is grouped exactly like one that was printed.
import { clip } from '../../../core/base/text.ts';
import { isLibrary } from './libraries.ts';
import { BLANK, shapeOf } from './shape.ts';
import { isEveryday, OUTCOME } from './words.ts';

export interface Frame {
  file?: string;
  function?: string;
  line?: number;
  column?: number;
  /** Whether it is the app's own code. By default its file and function decide. */
  inApp?: boolean;
}

export interface Exception {
  /** Empty for an error that has a stack and no class, as in Go. */
  type: string;
  message: string;
  /** Innermost first. */
  frames: Frame[];
  /** From the nearest cause to the root. */
  causes?: Exception[];
}

/** What identifies a bug. It is small and plain, so that it can be stored. */
export interface Signature {
  /** Its type and its root cause's. Signatures that differ in this are never of one bug. */
  kind: string;
  /** The app's own frames, innermost first, as a folder, a file and a function. */
  frames: [folder: string, file: string, name: string][];
  /** The line that it was thrown from, which the next release may move. */
  line: string;
  /** The words of the root cause, without values. */
  wording: string;
  /** Whether the app threw it, and not a library, which throws many things from one line. */
  isOwn: boolean;
}

const MOST_FRAMES = 5;
const FURTHEST_MOVE = 25;
const LONGEST_NAME = 120;
const LONGEST_WORDING = 200;
const LONGEST_HEADLINE = 200;
/** What is quoted is a value, unless it is the error itself. */
const QUOTED = /(?<!\w|err=|error=)(?:'[^']{0,200}'|"[^"]{0,200}")/g;
/** What JavaScript, Kotlin, PHP, Rust, Python and Go call a function that was given no name. */
const NO_NAME = /^(?:|invokeSuspend|\{\{?closure\}\}?|<lambda>|func)$/;
const SYSTEM_CODE = /\b(?:E(?!RROR)[A-Z]{4,}|ERR_[A-Z_]+)\b/;

/** Undefined when no frame is the app's own, which leaves only its wording to go by. */
export function signatureOf(exception: Exception): Signature | undefined {
  const chain = [exception, ...(exception.causes ?? [])];
  const root = rootOf(exception);
  const own = chain.toReversed().flatMap(ownFrames);
  if (own.length === 0) return undefined;

  // A recursion is as deep as its input, and a cause repeats the frames of what wraps it.
  const frames = new Map(own.map(identityOf).map((frame) => [frame.join(), frame]));
  const words = clip(root.message, 2 * LONGEST_WORDING);
  const code = SYSTEM_CODE.exec(words)?.[0] ?? '';
  return {
    kind: clip(`${shortType(exception)} ${shortType(root)} ${code}`, 2 * LONGEST_NAME),
    frames: [...frames.values()].slice(0, MOST_FRAMES),
    line: `${own[0]?.line ?? ''}:${own[0]?.column ?? ''}`,
    wording: clip(shapeOf(words).text, LONGEST_WORDING),
    isOwn: root.frames[0] === own[0],
  };
}

/**
 * One bug has one kind and the same frames, of which a handler further in sees fewer. Line numbers
 * and wording may each change. Where both do, a function has two bugs.
 */
export function isSameBug(a: Signature, b: Signature): boolean {
  if (a.kind !== b.kind || !a.frames.every((frame, at) => isSameFrame(frame, b.frames[at]))) {
    return false;
  }
  if (a.wording === b.wording) return !areUnnamed(a, b) || mayHaveMoved(a.line, b.line);
  if (a.line !== b.line) return false;

  const [ours, theirs] = [wordsOf(a), wordsOf(b)];
  // A stack with no exception shows only where the logger was called.
  if (a.kind.startsWith(' ')) return differInNames(ours, theirs);
  const shared = ours.filter((word) => theirs.includes(word));
  return a.isOwn || 2 * shared.length >= Math.max(ours.length, theirs.length);
}

/** Whether neither names the function that threw, so that only its line tells the place. */
export function areUnnamed(a: Signature, b: Signature): boolean {
  return [a, b].every(({ frames }) => NO_NAME.test(frames[0]?.[2] ?? ''));
}

/** A line that a release has moved keeps its column, and seldom goes far. */
function mayHaveMoved(from: string, to: string): boolean {
  const [[line, column], [newLine, newColumn]] = [from.split(':'), to.split(':')];
  if (column && newColumn) return column === newColumn;
  return !line || !newLine || Math.abs(Number(line) - Number(newLine)) <= FURTHEST_MOVE;
}

function isSameFrame(a: Signature['frames'][number], b = a): boolean {
  // Not every report has a folder, or a function's name.
  return a.every((part, at) => part === b[at] || part === '' || b[at] === '');
}

const wordsBySignature = new WeakMap<Signature, string[]>();

function wordsOf(signature: Signature): string[] {
  const words =
    wordsBySignature.get(signature) ?? shapeOf(signature.wording.replace(QUOTED, BLANK)).tokens;
  wordsBySignature.set(signature, words);
  return words;
}

/** Signatures that differ in this are never compared. */
export function originOf({ kind, frames }: Signature): string {
  return `${kind} ${frames[0]?.[1]}`;
}

function differInNames(ours: string[], theirs: string[]): boolean {
  const differing = ours.flatMap((word, at) =>
    word === theirs[at] ? [] : [word, theirs[at] ?? ''],
  );
  return (
    ours.length === theirs.length &&
    2 * differing.length <= ours.length &&
    !differing.some((word) => isEveryday(word) || OUTCOME.test(word))
  );
}

export function rootOf(exception: Exception): Exception {
  return exception.causes?.at(-1) ?? exception;
}

export function ownFrames({ frames }: Exception): Frame[] {
  return frames.filter((frame) => frame.inApp ?? !isLibrary(frame));
}

/** A frame without what differs between releases: their folders, hashes and the numbers of lambdas. */
function identityOf({ file = '', function: name = '' }: Frame): Signature['frames'][number] {
  const [base = '', folder = ''] = file
    .split(/[/\\]/)
    .filter((part) => !/^[[.]/.test(part))
    .reverse();
  return [
    /\d|^(?:src|dist|build|current)$/.test(folder) ? '' : clip(folder, LONGEST_NAME),
    clip(base, LONGEST_NAME).replace(/[.-](?=[a-z]{0,8}\d)\w{6,}(?=\.)|\?.*/gi, ''),
    functionOf(asWritten(name), base === ''),
  ];
}

/** A function's name has its class before it where the file does not tell the class. */
function functionOf(name: string, lacksFile: boolean): string {
  const [last = '', owner = ''] = name.split(/[.#:]|->/).reverse();
  const nested = /\$([A-Z]\w+)$/.exec(owner)?.[1] ?? (lacksFile ? owner : '');
  const own = last.replace(/(?<=\$|__|^func)\d[\d_]*/g, '').replace(/^<anonymous>$/, '');
  return clip(nested ? `${nested}.${own}` : own, LONGEST_NAME);
}

/** C# compiles an async method `Book` to `<Book>d__4.MoveNext`. */
function asWritten(name: string): string {
  return clip(name, 2 * LONGEST_NAME).replace(/[.+]<(\w+)>d__\d+(?:`\d)?\.MoveNext$/, '.$1');
}

function shortType({ type }: Exception): string {
  // In `Net::HTTP::Error` and `sqlite3.Error`, the last word alone says nothing.
  const parts = clip(type, LONGEST_NAME).split(/\.|\\/);
  return parts.slice(/^(?:Error|error)$/.test(parts.at(-1) ?? '') ? -2 : -1).join('.');
}

/** Its type and message on one line, as in `KeyError: 'price'`. */
export function headlineOf(exception: Exception): string {
  const [message = ''] = exception.message.trim().split('\n', 1);
  return clip([shortType(exception), message].filter(Boolean).join(': '), LONGEST_HEADLINE);
}

/** The same, and its root cause where that says more. */
export function summaryOf(exception: Exception): string {
  const root = rootOf(exception);
  const headline = headlineOf(exception);
  const isSaid = root === exception || (root.message !== '' && headline.includes(root.message));
  return isSaid ? headline : `${headline}, caused by ${headlineOf(root)}`;
}

/** The root cause, if the app threw it and the exception only passes its words on, as a future does. */
export function unwrapped(exception: Exception): Exception {
  const root = rootOf(exception);
  const isPassedOn =
    root.type !== '' && root.message !== '' && exception.message.includes(root.message);
  return isPassedOn && ownFrames(root).length > 0 ? root : exception;
}

/** The innermost of the app's own frames. */
export function culpritOf(exception: Exception): Frame | undefined {
  return [exception, ...(exception.causes ?? [])].flatMap(ownFrames)[0];
}

/** A frame as a person reads it: `total (cart.js:12)`. */
export function showFrame({ file = '', function: name = '', line }: Frame): string {
  const base = clip(file.split(/[/\\]/).at(-1) ?? '', LONGEST_NAME);
  const place = base && line ? `${base}:${line}` : base;
  const short = clip(asWritten(name), LONGEST_NAME)
    .replace(/^.*\/(?=\D)|^Object\./, '')
    .split('.')
    .slice(-2)
    .join('.');
  if (short === '' || /<(?:anonymous|module|main)>/.test(short)) return place || short;
  return place ? `${short} (${place})` : short;
}
