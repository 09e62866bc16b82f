// Reads the text of a stack trace into an exception, with its frames and its causes.
import type { Exception, Frame } from './exceptions.ts';
import { frameIn } from './frames.ts';
import { anyClassIn, headIn, LONGEST_HEAD } from './heads.ts';

export const TRACEBACK = /^[\s+|╭─]*(?:Exception Group )?Traceback \(most recent call last\)/;
/** A program that formats a traceback itself may put any words before it. */
export const TRACEBACK_AT_END = /Traceback \(most recent call last\):$/;
/** The line that ends a traceback. Python lets any class be named there. */
export const PYTHON_EXCEPTION = /^(?![A-Z]+:)([A-Za-z_][\w.<>]*)(?:: ?(.*))?$/;

const CAUSE =
  /^\s*(?:[Cc]aused by:?|\[?cause\]?:|--->|\[previous exception\]|Next(?= \S+: )|Wrapped by:) ?/;
/** PHP, and logback if it is asked to, print the root cause first. */
const WRAPPER = /^(?:Next|Wrapped by:) /;
const MOST_CAUSES = 10;

/** The lines are an event's, and the first is its message. Undefined when they hold no trace. */
export function exceptionIn(lines: string[]): Exception | undefined {
  const isPython = lines.some((line) => TRACEBACK.test(line) || /^\s*File "/.test(line));
  const [exception, ...causes] = isPython ? pythonChain(lines) : chain(lines);
  if (!exception || (exception.frames.length === 0 && causes.length === 0)) return undefined;
  // The last one is the root, which matters most.
  causes.splice(MOST_CAUSES - 1, causes.length - MOST_CAUSES);
  return { ...exception, causes };
}

/** Python prints the root cause first, and each exception under its frames. */
function pythonChain(lines: string[]): Exception[] {
  const found: Exception[] = [];
  let frames: Frame[] = [];

  for (const line of flattened(lines)) {
    const frame = /^[\s>]*File "/.test(line) ? frameIn(line) : undefined;
    const [, type, message = ''] = (frames.length > 0 && PYTHON_EXCEPTION.exec(line)) || [];
    if (frame) frames.push(frame);
    else if (type) {
      found.push({ type, message, frames: frames.reverse() });
      frames = [];
    }
  }

  if (found.length === 0) {
    const head = lines.map(headIn).findLast(Boolean) ?? { type: '', message: lines[0] ?? '' };
    return [{ ...head, frames: frames.reverse() }];
  }
  // A group says only how many exceptions it holds.
  const singles = found.filter(({ type }) => !type.endsWith('ExceptionGroup'));
  return (singles.length > 0 ? singles : found).reverse();
}

const RICH_FRAME = /^(\S+):(\d+) ?in ?(\S+)$/;

/** A traceback as Python itself prints it: with no margin, and out of the boxes of groups and of Rich. */
function flattened(lines: string[]): string[] {
  const plain: string[] = [];
  let margin = 0;
  let wrapped = '';

  for (const line of lines) {
    const boxed = /^\s*│ (.*)│\s*$/.exec(line)?.[1]?.trimEnd();
    if (boxed === undefined) {
      if (TRACEBACK.test(line)) margin = line.search(/\S/);
      const indent = Math.min(margin, Math.max(0, line.search(/\S/)));
      plain.push(
        line
          .slice(indent)
          .replace(/^ *\| /, '')
          .trimEnd(),
      );
      continue;
    }

    // Rich wraps a long place over several lines, and indents or marks the source under it.
    wrapped = /^[^\s❱╭│╰]/.test(boxed) ? (wrapped + boxed).slice(-LONGEST_HEAD) : '';
    const [, file, row, name] = RICH_FRAME.exec(wrapped) ?? [];
    if (!file) continue;
    plain.push(`  File "${file}", line ${row}, in ${name}`);
    wrapped = '';
  }
  return plain;
}

/** Other languages print each exception above its frames, and the root cause last. */
function chain(lines: string[]): Exception[] {
  const start = lines.findIndex((line, at) => at > 0 && (CAUSE.test(line) || frameIn(line)));
  const outer = outermost(start < 0 ? lines : lines.slice(0, start), lines[start] ?? '');
  const found = [outer];
  let current: Exception | undefined = outer;

  for (let at = start; at > 0 && at < lines.length; at++) {
    const line = lines[at] ?? '';
    const frame = frameIn(line, lines[at - 1]);
    if (frame) addFrame(current, frame, lines[at + 1] ?? '');
    else if (/^\s*--- End of inner exception/.test(line) && current) {
      current = found[found.lastIndexOf(current) - 1];
    } else if (/^\s+Suppressed: /.test(line) || (/^goroutine \d/.test(line) && at > start)) {
      // These are the frames of something else.
      current = undefined;
    } else if (current || /^\S/.test(line)) {
      const cause = causeAt(lines, at);
      if (cause && WRAPPER.test(line)) found.unshift(cause);
      else if (cause) found.push(cause);
      current = cause ?? current;
    }
  }
  return found.map(withPhpNames).map(withoutRubyBuiltIns);
}

function addFrame(exception: Exception | undefined, frame: Frame, below: string): void {
  if (!frame.file?.endsWith('.go')) exception?.frames.push(frame);
  // The frames above a panic are those of what recovered from it.
  else if (frame.function === 'panic') exception?.frames.splice(0);
  // Gin names the function under its place.
  else
    exception?.frames.push({ ...frame, function: frame.function ?? /^\t(\S+): /.exec(below)?.[1] });
}

/** `above` is all that stands above the first frame or cause. */
function outermost(above: string[], below: string): Exception {
  const said = above.filter(
    (line) => line.trim() !== '' && !/^goroutine \d|(?:race|raceback|stack):$/.test(line),
  );
  const heads = said.map(headIn);
  // A logger's own line may mention the exception. The line that opens with it is the surer one.
  const opening = heads.findLastIndex((head, at) => head && said[at]?.trim().startsWith(head.type));
  const index = opening < 0 ? heads.findIndex(Boolean) : opening;
  const head = heads[index];

  if (head?.type === 'panic' && head.message === '') {
    // Rust says why on the next line, and Go's web frameworks after the request.
    head.message = (head.frames.length > 0 ? said[index + 1] : said.at(-1))?.trim() ?? '';
  }
  const hasClasses = /^\s*(?:at |Caused by)/.test(below) && !/\.rs:|^Caused by:$/.test(below);
  const named = head ?? (hasClasses ? said.map(anyClassIn).findLast(Boolean) : undefined);
  return named ?? { type: '', message: above[0] ?? '', frames: [] };
}

function causeAt(lines: string[], at: number): Exception | undefined {
  const line = lines[at] ?? '';
  const [marker] = CAUSE.exec(line) ?? [];
  if (marker === undefined) {
    // An error that another holds in a field, or that Ruby prints under it.
    const next = lines[at + 1] ?? '';
    return /^\s+(?:at|from) /.test(next) ? headIn(line) : undefined;
  }

  const rest = line.slice(marker.length).trim() || lastOfList(lines, at + 1);
  return headIn(rest) ?? anyClassIn(rest) ?? { type: '', message: rest, frames: [] };
}

/** Rust lists the causes under a heading, numbered if there are several. */
function lastOfList(lines: string[], from: number): string {
  let at = from;
  while (/^\s+\d+: /.test(lines[at + 1] ?? '')) at++;
  return (lines[at] ?? '').trim().replace(/^\d+: /, '');
}

/** Ruby gives a built-in method the place of its caller. */
function withoutRubyBuiltIns(exception: Exception): Exception {
  const frames = exception.frames.filter(({ file, line }, at, all) => {
    const caller = all[at + 1];
    return !(file?.endsWith('.rb') && caller?.file === file && caller.line === line);
  });
  return { ...exception, frames };
}

/** Each line of a PHP trace has the place of a call, and the function that was called there. */
function withPhpNames(exception: Exception): Exception {
  const { frames } = exception;
  if (!frames[0]?.file?.endsWith('.php')) return exception;
  const named = frames.map((frame, at) => ({ ...frame, function: frames[at + 1]?.function }));
  return { ...exception, frames: named.filter(({ file }) => file) };
}
