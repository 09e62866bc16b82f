import { open } from 'node:fs/promises';
import {
  decode,
  encodingByBom,
  HEAD_BYTES,
  isBinary,
  type Encoding,
} from '../../core/base/decoding.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { stripColours } from '../../core/base/text.ts';
import type { LogFile } from './files.ts';
import type { CommandOutput } from './log-commands.ts';
import type { LogFormat } from './settings.ts';

/** A log that is open for reading: a file here or behind a bridge, or the output of a command. */
export interface Log {
  name: string;
  format: LogFormat;
  encoding: Encoding;
  size: number;
  /** Whether each read crosses a link, so that a search should stop sooner. */
  hasLink: boolean;
  /** Its real path, when it is a file on this machine. */
  localPath?: string;
  /** Whether its start is not the start of the log, because a command printed only the end. */
  cut: boolean;
  /** May fill and return `scratch`, which saves a long search from allocating all that it reads. */
  read(offset: number, length: number, scratch?: Buffer): Promise<Buffer>;
  close(): Promise<void>;
}

export async function openLogFile(file: LogFile, format: LogFormat): Promise<Log> {
  const { source, path, name, size } = file;
  const head = await source.read(path, 0, HEAD_BYTES);
  if (isBinary(head)) {
    const message = `${name} is a binary file, not a text log. Use a pattern that leaves it out.`;
    throw new JeevesError('BINARY_FILE', message);
  }

  const { hasLink } = source;
  const common = { name, format, size, hasLink, cut: false, encoding: encodingByBom(head) };
  if (!source.localPathOf(path)) {
    const read = (offset: number, length: number) => source.read(path, offset, length);
    return { ...common, read, close: async () => {} };
  }

  // Reading through one descriptor keeps it the same file through a rotation.
  const localPath = await source.locate(path);
  const handle = await open(localPath);
  return {
    ...common,
    localPath,
    async read(offset, length, scratch = Buffer.allocUnsafe(length)) {
      const { bytesRead } = await handle.read(scratch, 0, length, offset);
      return scratch.subarray(0, bytesRead);
    },
    close: () => handle.close(),
  };
}

export function logOfOutput(name: string, format: LogFormat, output: CommandOutput): Log {
  const bytes = Buffer.from(output.text);
  return {
    name,
    format,
    encoding: 'utf-8',
    size: bytes.length,
    hasLink: false,
    cut: output.cut,
    read: async (offset, length) => bytes.subarray(offset, offset + length),
    close: async () => {},
  };
}

export function decodeLog(bytes: Uint8Array, encoding: Encoding): string {
  return plainLogText(decode(bytes, encoding));
}

/** Lines with `\n` between them, and with no colour codes or NULs. */
export function plainLogText(raw: string): string {
  let text = stripColours(raw.replaceAll('\0', ''));
  if (text.includes('\r')) text = text.replace(/\r+\n?/g, '\n');
  // A log that several runs appended to can have a BOM at the start of each.
  return text.replaceAll('\ufeff', '');
}

const LINE_ENDS: Record<Encoding, Buffer[]> = {
  'utf-8': [Buffer.from([10]), Buffer.from([13])],
  'utf-16le': [Buffer.from([10, 0]), Buffer.from([13, 0])],
  'utf-16be': [Buffer.from([0, 10]), Buffer.from([0, 13])],
};

/** The offset just past the first or last line end, or 0. A lone CR counts where there is no LF. */
export function pastLineEnd(bytes: Buffer, encoding: Encoding, which: 'first' | 'last'): number {
  for (const end of LINE_ENDS[encoding]) {
    let at = which === 'first' ? bytes.indexOf(end) : bytes.lastIndexOf(end);
    // In UTF-16, a match at an odd offset is the halves of two other characters.
    while (at > 0 && at % end.length !== 0) {
      at = which === 'first' ? bytes.indexOf(end, at + 1) : bytes.lastIndexOf(end, at - 1);
    }
    if (at >= 0) return at + end.length;
  }
  return 0;
}

/** The nearest offset at or before this one at which a UTF-16 unit can start. */
export function aligned(offset: number, encoding: Encoding): number {
  return encoding === 'utf-8' ? offset : offset - (offset % 2);
}
