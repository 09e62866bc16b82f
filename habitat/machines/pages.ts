// Reads part of a text file, of any size and however it was saved, in bounded memory.
import { JeevesError } from '../core/base/errors.ts';
import { LineMask } from '../core/base/masking/lines.ts';
import {
  clip,
  decodeBytes,
  detectEncoding,
  formatBytes,
  stripColours,
  type Encoding,
} from '../core/base/text.ts';
import type { FileInfo, FileSource } from '../core/base/file-source.ts';

export interface PageOptions {
  /** The first line, counted from 0. */
  offset?: number;
  limit?: number;
  maxCharacters?: number;
  /** Hides secrets, before a cut could make one unrecognisable. */
  mask?: (text: string) => string;
  signal?: AbortSignal;
}

export interface Page {
  content: string;
  /** Left out when the file is too large to count. */
  totalLines?: number;
  startLine: number;
  /** The offset of the next page. */
  endLine: number;
  hasMore: boolean;
  note?: string;
}

const PAGE_LINES = 2000;
/** Counted as JSON, so that a page fits in what a model is shown of one result. */
const PAGE_CHARACTERS = 15_000;
const MB = 1024 * 1024;
const CHUNK_BYTES = MB / 4;
/** The start of a line that is kept. The rest of it is read past. */
const LONGEST_LINE = MB / 4;
/** How large a file has its lines counted, and how far in a page may start. */
const LOCAL_REACH = { count: 32 * MB, skip: 1024 * MB };
const REMOTE_REACH = { count: MB, skip: 16 * MB };

export async function readPage(
  source: FileSource,
  path: string,
  options: PageOptions = {},
): Promise<Page> {
  const { offset = 0, limit = PAGE_LINES, maxCharacters = PAGE_CHARACTERS, signal } = options;
  const { size } = await statFile(source, path);
  const reach = source.localRoot ? LOCAL_REACH : REMOTE_REACH;
  const counts = size <= reach.count;

  const lines: string[] = [];
  let room = maxCharacters;
  let seen = 0;
  let isFull = false;
  let endsWithBreak = false;
  let note: string | undefined;
  const maskLine = new LineMask(options.mask);

  for await (const batch of linesOf(source, path, size, signal)) {
    for (const raw of batch.lines) {
      if (seen++ < offset || isFull) {
        maskLine.skip(raw);
        continue;
      }

      const line = maskLine.next(stripColours(batch.decode(raw)));
      const cost = JSON.stringify(line).length;
      isFull = lines.length >= limit || (lines.length > 0 && cost > room);
      if (isFull) continue;

      const isCut = cost > room || raw.length >= LONGEST_LINE;
      if (isCut) note = `Line ${seen} is very long, and was cut.`;
      lines.push(cost > room ? clip(line, Math.ceil((line.length * room) / cost)) : line);
      room -= cost;
    }
    endsWithBreak = batch.endsWithBreak;
    if (isFull && !counts) break;
    if (seen < offset && batch.position > reach.skip) throw tooFar(path, reach.skip);
  }

  if (offset > 0 && offset >= seen) note = `The file ends before that: it has ${seen} lines.`;
  const ending = !isFull && endsWithBreak && lines.length > 0 ? '\n' : '';
  return {
    content: lines.join('\n') + ending,
    ...((counts || !isFull) && { totalLines: seen }),
    startLine: offset,
    endLine: offset + lines.length,
    hasMore: isFull,
    ...(note && { note }),
  };
}

export async function statFile(source: FileSource, path: string): Promise<FileInfo> {
  const info = await source.stat(path);
  if (!info) throw new JeevesError('FILE_NOT_FOUND', `${path} does not exist. Check the path.`);
  if (info.isDirectory) {
    throw new JeevesError('NOT_A_FILE', `${path} is a folder. Use list_directory to see into it.`);
  }
  return info;
}

/** A file's first `size` bytes, asked for in pieces that a bridge will serve. */
export async function readBytes(source: FileSource, path: string, size: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let position = 0;
  do {
    const chunk = await source.read(path, position, Math.min(MB, size - position));
    if (chunk.length === 0) break;
    chunks.push(chunk);
    position += chunk.length;
  } while (position < size);
  return Buffer.concat(chunks);
}

export function textEncodingOf(
  head: Buffer,
  path: string,
  size: number,
): Exclude<Encoding, 'binary'> {
  const encoding = detectEncoding(head);
  if (encoding !== 'binary') return encoding;
  const message = `${path} is a binary file of ${formatBytes(size)}, not text. send_file can send it.`;
  throw new JeevesError('BINARY_FILE', message);
}

interface Batch {
  /** Without line ends. Each is decoded only if it is wanted, because most are only counted. */
  lines: string[];
  decode(line: string): string;
  position: number;
  endsWithBreak: boolean;
}

async function* linesOf(
  source: FileSource,
  path: string,
  size: number,
  signal?: AbortSignal,
): AsyncGenerator<Batch> {
  let chunk = await source.read(path, 0, CHUNK_BYTES);
  const encoding = textEncodingOf(chunk, path, size);

  // Other text travels as one character to a byte, until each line is known as UTF-8 or Latin-1.
  const wide = encoding === 'utf-8' ? undefined : new TextDecoder(encoding);
  const decode = (line: string): string =>
    (wide ? line : decodeLine(Buffer.from(line, 'latin1'))).replace(/\r+$/, '');

  let separator: string | undefined;
  let rest = '';
  let position = 0;
  while (chunk.length > 0) {
    position += chunk.length;
    const text = wide ? wide.decode(chunk, { stream: true }) : chunk.toString('latin1');
    separator ??= text.includes('\r') && !text.includes('\n') ? '\r' : '\n';

    const lines = text.split(separator);
    lines[0] = (rest + lines[0]).slice(0, LONGEST_LINE);
    rest = lines.pop() ?? '';
    yield { lines, decode, position, endsWithBreak: true };

    signal?.throwIfAborted();
    chunk = position < size ? await source.read(path, position, CHUNK_BYTES) : Buffer.alloc(0);
  }
  if (rest) yield { lines: [rest], decode, position, endsWithBreak: false };
}

/** A line that was cut in the middle of a character must not be mistaken for Latin-1. */
function decodeLine(bytes: Buffer): string {
  let end = bytes.length;
  if (end === LONGEST_LINE) {
    end--;
    while (end > bytes.length - 4 && ((bytes[end] ?? 0) & 0xc0) === 0x80) end--;
  }
  return decodeBytes(bytes.subarray(0, end), 'utf-8');
}

function tooFar(path: string, reach: number): JeevesError {
  const message =
    `That line is over ${formatBytes(reach)} into ${path}. ` +
    'Use ripgrep to search it, or agent_logs to read its end.';
  return new JeevesError('FILE_TOO_LARGE', message);
}
