import { open } from 'node:fs/promises';
import { JeevesError } from '../../core/base/errors.ts';
import { confine } from '../../core/base/paths.ts';
import { decodeBytes, detectEncoding, stripColours, type Encoding } from '../../core/base/text.ts';
import type { LogFormat } from './settings.ts';
import type { CommandOutput } from './log-commands.ts';
import type { LogFile } from './files.ts';

export type TextEncoding = Exclude<Encoding, 'binary'>;

/** A log that is open for reading: a file here or behind a bridge, or the output of a command. */
export interface Log {
  name: string;
  format: LogFormat;
  encoding: TextEncoding;
  size: number;
  isRemote: boolean;
  /** Its real path, when it is a file on this machine. */
  localPath?: string;
  /** Whether its start is not the start of the log, because a command printed only the end. */
  cut: boolean;
  /** May fill and return `scratch`, which saves a long search from allocating all that it reads. */
  read(offset: number, length: number, scratch?: Buffer): Promise<Buffer>;
  close(): Promise<void>;
}

const SAMPLE_BYTES = 4096;

export async function openLogFile(file: LogFile, format: LogFormat): Promise<Log> {
  const { source, path, name, size } = file;
  const common = { name, format, size, cut: false, encoding: await encodingOf(file) };
  if (!source.localRoot) {
    const read = (offset: number, length: number) => source.read(path, offset, length);
    return { ...common, isRemote: true, read, close: async () => {} };
  }

  // The source has just allowed the file. One descriptor keeps it the same file through a rotation.
  const localPath = confine(source.localRoot, path);
  const handle = await open(localPath);
  return {
    ...common,
    localPath,
    isRemote: false,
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
    isRemote: false,
    cut: output.cut,
    read: async (offset, length) => bytes.subarray(offset, offset + length),
    close: async () => {},
  };
}

export async function encodingOf({ source, path, name, size }: LogFile): Promise<TextEncoding> {
  const head = await source.read(path, 0, SAMPLE_BYTES);
  let encoding = detectEncoding(head);

  // Truncating a log under its writer, or a power cut, leaves a run of zeros in honest text.
  if (encoding === 'binary') {
    const isHole = head.every((byte) => byte === 0);
    const offset = Math.max(0, size - SAMPLE_BYTES);
    const sample = isHole ? await source.read(path, offset, SAMPLE_BYTES) : head;
    const text = sample.toString('latin1').replaceAll(HOLE, '');
    if (text.includes('\n')) encoding = detectEncoding(Buffer.from(text, 'latin1'));
  }
  if (encoding !== 'binary') return encoding;

  throw new JeevesError(
    'BINARY_FILE',
    `${name} is a binary file, not a text log. Use a pattern that leaves it out.`,
  );
}

// oxlint-disable-next-line no-control-regex
const HOLE = /\0{4,}/g;

/** The text of whole lines, with `\n` between them and no colour codes or holes. */
export function decodeLog(bytes: Uint8Array, encoding: TextEncoding): string {
  let text = stripColours(decodeBytes(bytes, encoding));
  if (text.includes('\r')) text = text.replace(/\r+\n?/g, '\n');
  // A log that several runs appended to can have a BOM at the start of each.
  if (text.includes('\ufeff')) text = text.replaceAll('\ufeff', '');
  return text.includes('\0') ? text.replaceAll('\0', '') : text;
}

const LINE_ENDS: Record<TextEncoding, Buffer[]> = {
  'utf-8': [Buffer.from([10]), Buffer.from([13])],
  'utf-16le': [Buffer.from([10, 0]), Buffer.from([13, 0])],
  'utf-16be': [Buffer.from([0, 10]), Buffer.from([0, 13])],
};

/** The offset just past the first or last line end, or 0. A lone CR counts where there is no LF. */
export function pastLineEnd(
  bytes: Buffer,
  encoding: TextEncoding,
  which: 'first' | 'last',
): number {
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
export function aligned(offset: number, encoding: TextEncoding): number {
  return encoding === 'utf-8' ? offset : offset - (offset % 2);
}
