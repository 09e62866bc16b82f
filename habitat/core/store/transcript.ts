// Reading and writing transcript.jsonl, at any size.
import * as fs from 'node:fs';
import { PRIVATE_FILE } from '../base/files.ts';
import { parseEntry, type Entry } from './entries.ts';

export const TRANSCRIPT_FILE = 'transcript.jsonl';

const CHUNK_BYTES = 64 * 1024;
const NEWLINE = 0x0a;

/** Every entry, oldest first, in bounded memory. Damaged lines are passed over. */
export async function* readEntries(path: string): AsyncGenerator<Entry> {
  if (!fs.existsSync(path)) return;

  for await (const line of linesOf(path)) {
    const entry = parseEntry(line.text, path);
    if (entry) yield entry;
  }
}

export interface Line {
  text: string;
  /** The offset of the byte after it. */
  end: number;
}

/** The lines of a JSONL file from a byte offset on. Only one line at a time is held in memory. */
export async function* linesOf(path: string, start = 0): AsyncGenerator<Line> {
  let pieces: Buffer[] = [];
  let end = start;

  for await (let chunk of fs.createReadStream(path, { start }) as AsyncIterable<Buffer>) {
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE)) {
      end += at + 1;
      yield { text: Buffer.concat([...pieces, chunk.subarray(0, at)]).toString(), end };
      pieces = [];
      chunk = chunk.subarray(at + 1);
    }
    pieces.push(chunk);
    end += chunk.length;
  }

  const last = Buffer.concat(pieces);
  if (last.length > 0) yield { text: last.toString(), end };
}

/** The lines of a file, last first. The first is empty when the file ends in a line break. */
export function* linesFromEnd(path: string): Generator<Buffer> {
  if (!fs.existsSync(path)) return;

  const file = fs.openSync(path, 'r');
  try {
    let later: Buffer[] = [];
    for (let end = fs.fstatSync(file).size; end > 0; end -= CHUNK_BYTES) {
      const start = Math.max(0, end - CHUNK_BYTES);
      let chunk = Buffer.alloc(end - start);
      fs.readSync(file, chunk, 0, chunk.length, start);

      for (let at = chunk.lastIndexOf(NEWLINE); at >= 0; at = chunk.lastIndexOf(NEWLINE)) {
        yield Buffer.concat([chunk.subarray(at + 1), ...later]);
        later = [];
        chunk = chunk.subarray(0, at);
      }
      later.unshift(chunk);
    }
    yield Buffer.concat(later);
  } finally {
    fs.closeSync(file);
  }
}

/** Makes a file that a crash left in mid-line fit to append to. A torn line moves to a file beside it. */
export function mendLastLine(path: string): void {
  const [last] = linesFromEnd(path);
  if (!last?.length) return;

  if (parseEntry(last.toString(), path)) return fs.appendFileSync(path, '\n');
  fs.appendFileSync(`${path}.torn`, `${last.toString()}\n`, { mode: PRIVATE_FILE });
  fs.truncateSync(path, fs.statSync(path).size - last.length);
}

export function flushFile(path: string): void {
  if (!fs.existsSync(path)) return;

  const file = fs.openSync(path, 'r+');
  try {
    fs.fdatasyncSync(file);
  } finally {
    fs.closeSync(file);
  }
}
