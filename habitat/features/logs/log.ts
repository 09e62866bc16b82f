import { open } from 'node:fs/promises';
import { setImmediate as pause } from 'node:timers/promises';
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
import { unpack } from './packed.ts';
import { isNamedAsLog, isPacked } from './series.ts';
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
  /** Whether its start is not the start of the log, as when a command printed only the end. */
  cut: boolean;
  /** When its file was last written to. */
  modifiedAt?: number;
  /** Whether a period was asked for, and it is whole all the same because its lines have no times. */
  isUndated?: boolean;
  /** May fill and return `scratch`, which saves a long search from allocating all that it reads. */
  read(offset: number, length: number, scratch?: Buffer): Promise<Buffer>;
  close(): Promise<void>;
}

/** This much of the end of a compressed log is kept in memory. */
const UNPACKED_BYTES = 64 * 1024 * 1024;

export async function openLogFile(
  file: LogFile,
  format: LogFormat,
  signal?: AbortSignal,
): Promise<Log> {
  const { source, path, name, size, modifiedAt } = file;
  const unpacked = isPacked(name)
    ? await unpack(file, { endBytes: UNPACKED_BYTES, signal })
    : undefined;
  const head = unpacked?.head ?? (await source.read(path, 0, HEAD_BYTES));
  if (isBinary(head) && !isNamedAsLog(name)) {
    const message = `${name} is a binary file, not a text log. Use a pattern that leaves it out.`;
    throw new JeevesError('BINARY_FILE', message);
  }

  const encoding = encodingByBom(head);
  if (unpacked) {
    const cut = unpacked.size > unpacked.end.length;
    const start = cut ? pastLineEnd(unpacked.end, encoding, 'first') : 0;
    return { ...inMemory(unpacked.end.subarray(start)), name, format, encoding, cut, modifiedAt };
  }

  const common = { name, format, size, hasLink: source.hasLink, cut: false, encoding, modifiedAt };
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
  return {
    ...inMemory(Buffer.from(output.text)),
    name,
    format,
    encoding: 'utf-8',
    cut: output.cut,
  };
}

function inMemory(bytes: Buffer): Pick<Log, 'size' | 'hasLink' | 'read' | 'close'> {
  return {
    size: bytes.length,
    hasLink: false,
    read: async (offset, length) => bytes.subarray(offset, offset + length),
    close: async () => {},
  };
}

export function decodeLog(bytes: Uint8Array, encoding: Encoding): string {
  return plainLogText(decode(bytes, encoding));
}

/** The chat shares this thread, so this much is decoded and masked between two pauses. */
const BYTES_AT_ONCE = 512 * 1024;

/** The lines in a stretch of a log, with their secrets masked. */
export async function linesIn(
  bytes: Buffer,
  encoding: Encoding,
  mask: (text: string) => string,
  signal?: AbortSignal,
): Promise<string[]> {
  const lines: string[] = [];
  for (let start = 0; start < bytes.length;) {
    if (start > 0) await pause(undefined, { signal });
    const least = start + BYTES_AT_ONCE;
    const end = least + (pastLineEnd(bytes.subarray(least), encoding, 'first') || bytes.length);
    const some = mask(decodeLog(bytes.subarray(start, end), encoding)).split('\n');
    if (some.at(-1) === '') some.pop();
    for (const line of some) lines.push(line);
    start = end;
  }
  return lines;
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
