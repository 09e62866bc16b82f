// Reads part of a text file, of any size, in bounded memory.
import { TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { encodingByBom, isBinary } from '../core/base/decoding.ts';
import { fileNotFound, JeevesError } from '../core/base/errors.ts';
import type { FileInfo, FileSource } from '../core/base/file-source.ts';
import { LineMask } from '../core/base/masking/lines.ts';
import { clip, formatBytes, stripColours } from '../core/base/text.ts';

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
  const reach = source.hasLink ? REMOTE_REACH : LOCAL_REACH;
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

      const line = maskLine.next(stripColours(raw.replace(/(?<!\r)\r+$/, '')));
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
  if (!info) throw fileNotFound(path);
  if (info.isDirectory) {
    throw new JeevesError('NOT_A_FILE', `${path} is a folder. Use list_directory to see into it.`);
  }
  return info;
}

/** Throws for a picture, an archive or the like. `head` is the start of the file. */
export function refuseBinary(head: Buffer, path: string, size: number): void {
  if (!isBinary(head)) return;
  const message = `${path} is a binary file of ${formatBytes(size)}, not text. send_file can send it.`;
  throw new JeevesError('BINARY_FILE', message);
}

interface Batch {
  lines: string[];
  /** How many bytes of the file have been read. */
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
  refuseBinary(chunk, path, size);
  const decoder = new TextDecoder(encodingByBom(chunk));

  let separator: string | undefined;
  let rest = '';
  let position = 0;
  while (chunk.length > 0) {
    position += chunk.length;
    const text = decoder.decode(chunk, { stream: position < size }).replaceAll('\0', '');
    separator ??= text.includes('\r') && !text.includes('\n') ? '\r' : '\n';

    const lines = text.split(separator);
    lines[0] = (rest + lines[0]).slice(0, LONGEST_LINE).toWellFormed();
    rest = lines.pop() ?? '';
    yield { lines, position, endsWithBreak: true };

    signal?.throwIfAborted();
    chunk = position < size ? await source.read(path, position, CHUNK_BYTES) : Buffer.alloc(0);
  }
  if (rest) yield { lines: [rest], position, endsWithBreak: false };
}

function tooFar(path: string, reach: number): JeevesError {
  const message =
    `That line is over ${formatBytes(reach)} into ${path}. ` +
    'Use ripgrep to search it, or agent_logs to read its end.';
  return new JeevesError('FILE_TOO_LARGE', message);
}
