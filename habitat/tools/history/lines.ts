import { createReadStream } from 'node:fs';

const NEWLINE = 0x0a;

export interface Line {
  text: string;
  /** The offset of the byte after it. */
  end: number;
}

/** The lines of a JSONL file from a byte offset on. Only one line at a time is held in memory. */
export async function* linesOf(path: string, start = 0): AsyncGenerator<Line> {
  let pieces: Buffer[] = [];
  let end = start;

  for await (let chunk of createReadStream(path, { start }) as AsyncIterable<Buffer>) {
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
