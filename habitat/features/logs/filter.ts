// Decoding is a hundred times slower than searching bytes, so a filter first finds the lines that
// could match in the raw block, and only those are decoded and tested.
import { withPlainForms } from '../../core/base/typing.ts';
import type { Log } from './log.ts';

export interface Filter {
  text: string;
  ignoreCase?: boolean;
}

const ESCAPE = 0x1b;
const NEWLINE = 0x0a;
const COLOUR_CODES = String.raw`(?:\x1b\[[0-9;:?]*[A-Za-z])*`;
const SAMPLE_BYTES = 32 * 1024;

export class LineFilter {
  readonly #pattern: RegExp;
  /** A part of the filter that every matching line holds byte for byte, colour codes aside. */
  readonly #anchor: string;
  readonly #ignoreCase: boolean;
  #needle: Buffer | undefined;
  #hasSeenColours = false;

  constructor({ text, ignoreCase = false }: Filter, log: Pick<Log, 'encoding' | 'format'>) {
    const literal = text.replace(/[ -~]+/g, (ascii) => RegExp.escape(ascii));
    this.#pattern = new RegExp(withPlainForms(literal), ignoreCase ? 'iu' : 'u');
    this.#ignoreCase = ignoreCase;

    // Other characters than ASCII match in several forms, and JSON may be spaced around punctuation.
    const parts = text.split(log.format === 'jsonl' ? /[^ -~]|[:,{}[\]]/ : /[^ -~]/);
    const longest = parts.reduce((best, part) => (part.length > best.length ? part : best));
    this.#anchor = log.encoding === 'utf-8' ? longest : '';
  }

  /** Where the filter stands in a line, or -1. */
  indexIn(line: string): number {
    return line.search(this.#pattern);
  }

  /** The lines of a block that may match. */
  candidates(bytes: Buffer): Buffer {
    // NULs are not shown, so one may stand in the middle of a match.
    if (this.#anchor === '' || bytes.includes(0)) return bytes;

    const find = this.#finderIn(bytes);
    const lines: Buffer[] = [];
    for (let hit = find(0); hit >= 0;) {
      const end = bytes.indexOf(NEWLINE, hit) + 1 || bytes.length;
      lines.push(bytes.subarray(bytes.lastIndexOf(NEWLINE, hit) + 1, end));
      hit = find(end);
    }
    return Buffer.concat(lines);
  }

  /** A pattern for ripgrep that lets every matching line through, if there can be one. */
  sievePattern(): string | undefined {
    if (this.#anchor === '') return undefined;
    const letters = [...Buffer.from(this.#anchor)].map((byte) => `\\x${byte.toString(16)}`);
    // Where colours are rare, it is quicker to let each coloured line through.
    const pattern = this.#hasSeenColours
      ? letters.join(COLOUR_CODES)
      : String.raw`${letters.join('')}|\x1b\[`;
    return this.#ignoreCase ? `(?i)${pattern}` : pattern;
  }

  #finderIn(bytes: Buffer): (from: number) => number {
    const isColoured = bytes.includes(ESCAPE);
    this.#hasSeenColours ||= isColoured;
    if (!isColoured && !this.#ignoreCase) {
      const needle = (this.#needle ??= fromRarestByte(Buffer.from(this.#anchor), bytes));
      return (from) => bytes.indexOf(needle, from);
    }

    const text = bytes.toString('latin1');
    const letters = this.#anchor.split('').map((letter) => RegExp.escape(letter));
    const source = letters.join(isColoured ? COLOUR_CODES : '');
    const pattern = new RegExp(source, this.#ignoreCase ? 'gi' : 'g');
    return (from) => {
      pattern.lastIndex = from;
      return pattern.exec(text)?.index ?? -1;
    };
  }
}

/** `indexOf` scans for its needle's first byte, so it is quickest when that byte is rare. */
function fromRarestByte(anchor: Buffer, block: Buffer): Buffer {
  const counts = new Uint32Array(256);
  for (const byte of block.subarray(0, SAMPLE_BYTES)) counts[byte] = (counts[byte] ?? 0) + 1;

  // Enough has to remain after it to tell lines apart.
  const starts = [...anchor.subarray(0, Math.max(1, anchor.length - 3))];
  const frequencies = starts.map((byte) => counts[byte] ?? 0);
  return anchor.subarray(frequencies.indexOf(Math.min(...frequencies)));
}
