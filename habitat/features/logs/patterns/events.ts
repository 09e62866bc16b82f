// An event is one line, or an error together with the stack trace that belongs to it.
import { clipMiddle } from '../../../core/base/text.ts';
import { readEntry, withCause } from './entry.ts';
import { withoutEnvelope, type Entry } from './header.ts';
import { EXCEPTION } from './levels.ts';

export interface LogEvent extends Entry {
  /** The indexes of its first and last lines. */
  first: number;
  last: number;
}

const FRAME = /^\s+(?:at \S|\.\.\. \d+ |Suppressed: )|^\s*Caused by: /;
const INDENTED = /^(?:\t| {2}|#011)/;
const OPENS_EVENT = /^\W*(?:ERROR|WARN|INFO|DEBUG|FATAL|Exception Group )/;
const CLOSER = /^[\]})]+[,;]?$|^Node\.js v\d/;
const TRACEBACK = /^(?: *\+ Exception Group )?Traceback \(most recent call last\)/;
/** Python draws a box round a group of exceptions, and names each in it. */
const BOXED = /^ +[|+]/;
const BOXED_EXCEPTION = /^ +\| ([A-Za-z_][\w.]*(?::.*)?)$/;
const CHAINED = /^(?:During handling of the above|The above exception was the direct)/;
const GOROUTINE = /^goroutine \d+ .*\]:$|^\[signal SIG/;
const GO_FRAME = /^(?:\S+\(.*\)$|created by |exit status \d)/;
const SOURCE_PLACE = /^\S+:\d+$/;
const CARET = /^\s*\^+\s*$/;

/** How many lines a message may run on before its first frame. */
const LONGEST_PREAMBLE = 5;

export function* eventsIn(lines: string[]): Generator<LogEvent> {
  const reader = new EventReader(lines);
  for (let index = reader.nextWithText(0); index < lines.length;) {
    const event = reader.eventAt(index);
    yield event;
    index = reader.nextWithText(event.last + 1);
  }
}

class EventReader {
  readonly #lines: string[];
  #cachedIndex = -1;
  #cachedBody = '';

  constructor(lines: string[]) {
    this.#lines = lines;
  }

  nextWithText(from: number): number {
    let index = from;
    while (index < this.#lines.length && this.#body(index).trim() === '') index++;
    return index;
  }

  eventAt(first: number): LogEvent {
    const head = this.#pastSourceExcerpt(first);
    const body = this.#body(head);
    const { level, message } = readEntry(body, this.#lines[head]);
    const event = { level, message, first, last: head };

    if (TRACEBACK.test(message)) {
      event.message = this.#takeTraceback(event) ?? message;
    } else if (level === 'error' || level === 'warn') {
      const cause = EXCEPTION.test(body) ? undefined : this.#takeException(event);
      if (cause) event.message = withCause(message, cause);
    }
    this.#takeFrames(event);
    return event;
  }

  /** Node shows the line that threw, with a caret under it, before the error itself. */
  #pastSourceExcerpt(first: number): number {
    if (!SOURCE_PLACE.test(this.#body(first)) || !CARET.test(this.#body(first + 2))) return first;
    const head = this.nextWithText(first + 3);
    return head < this.#lines.length ? head : first;
  }

  /** Takes the exception that a logger prints under its own line, and returns what it says. */
  #takeException(event: LogEvent): string | undefined {
    const next = this.nextWithText(event.last + 1);
    const body = this.#body(next);
    if (TRACEBACK.test(body)) {
      event.last = next;
      return this.#takeTraceback(event);
    }

    // Under a warning, only Java's dotted names are taken: a bare one is a crash of its own.
    const belongs = EXCEPTION.test(body) && (event.level === 'error' || /^\w+\./.test(body));
    if (!belongs || !FRAME.test(this.#body(next + 1))) return undefined;
    event.last = next;
    return body;
  }

  /** Python names the exception last, and may chain several. Returns the final one. */
  #takeTraceback(event: LogEvent): string | undefined {
    if (BOXED.test(this.#body(event.last))) return this.#takeBox(event);

    for (;;) {
      while (/^\s+\S/.test(this.#body(event.last + 1))) event.last++;

      const exception = this.#body(event.last + 1);
      if (!/^[A-Za-z_][\w.]*(?::|$)/.test(exception) || /^[A-Z]+:/.test(exception))
        return undefined;
      event.last++;

      const link = this.nextWithText(event.last + 1);
      if (!CHAINED.test(this.#body(link))) return exception;
      event.last = Math.min(this.nextWithText(link + 1), this.#lines.length - 1);
    }
  }

  /** Returns the last exception in the box, since the group's own says only how many it holds. */
  #takeBox(event: LogEvent): string | undefined {
    let exception: string | undefined;
    while (BOXED.test(this.#body(event.last + 1))) {
      exception = BOXED_EXCEPTION.exec(this.#body(++event.last))?.[1] ?? exception;
    }
    return exception;
  }

  #takeFrames(event: LogEvent): void {
    const isTrouble = event.level === 'error' || event.level === 'warn';
    if (event.level === 'error') this.#takeRestOfMessage(event);

    let inGoTrace = false;
    for (;;) {
      const next = this.nextWithText(event.last + 1);
      const body = this.#body(next);
      const isFrame = FRAME.test(body);
      if (!isFrame && !isTrouble) {
        if (event.level === 'none' || !this.#isDetail(next)) return;
        event.last = next;
        continue;
      }

      inGoTrace ||= GOROUTINE.test(body);
      const continues =
        isFrame ||
        (inGoTrace && (GOROUTINE.test(body) || GO_FRAME.test(body))) ||
        (event.last > event.first && CLOSER.test(body)) ||
        (INDENTED.test(body) && !OPENS_EVENT.test(body));
      if (!continues) return;

      event.last = next;
      // A line with no level and a stack trace under it is an error that was thrown.
      if (event.level === 'none' && isFrame) event.level = 'error';
    }
  }

  /** A pretty logger sets a line's fields under it. Anything that has a level stands alone. */
  #isDetail(index: number): boolean {
    const line = this.#lines[index] ?? '';
    return INDENTED.test(line) && readEntry(line.trim()).level === 'none';
  }

  /** An exception's message can span lines, which have no level and lead to a frame. */
  #takeRestOfMessage(event: LogEvent): void {
    if (event.last === event.first && !EXCEPTION.test(event.message)) return;

    for (let index = event.last + 1; index <= event.last + LONGEST_PREAMBLE; index++) {
      const body = this.#body(index);
      if (FRAME.test(body)) event.last = index;
      if (event.last === index || SOURCE_PLACE.test(body)) return;
      if (readEntry(body).level !== 'none') return;
    }
  }

  /** A line without its envelope. It is cached, since most lines are asked for twice in a row. */
  #body(index: number): string {
    if (index !== this.#cachedIndex) {
      this.#cachedIndex = index;
      this.#cachedBody = withoutEnvelope(this.#lines[index] ?? '');
    }
    return this.#cachedBody;
  }
}

const LONGEST_SAMPLE = 1500;

/** An event's text. A long one keeps both ends, because Python puts what matters last. */
export function sampleOf(lines: string[], { first, last }: LogEvent): string {
  const text = lines.slice(first, last + 1).join('\n');
  // A slice would keep the whole window in memory.
  return Buffer.from(clipMiddle(text, LONGEST_SAMPLE)).toString();
}
