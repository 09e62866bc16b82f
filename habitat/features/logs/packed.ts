// Rotated logs that have been compressed. They can only be read from the start, so a reader says
// how much of the end it wants, and the rest passes through.
import { pipeline } from 'node:stream/promises';
import { createGunzip, createZstdDecompress } from 'node:zlib';
import { HEAD_BYTES } from '../../core/base/decoding.ts';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import { formatBytes } from '../../core/base/text.ts';
import type { LogFile } from './files.ts';

export interface Unpacked {
  /** The size of all of the text. */
  size: number;
  head: Buffer;
  /** The text's last bytes. */
  end: Buffer;
}

interface UnpackOptions {
  endBytes: number;
  /** Sees each piece of the text, with its offset. */
  onPiece?: (piece: Buffer, offset: number) => void;
  signal?: AbortSignal;
}

const BYTES_AT_ONCE = 1024 ** 2;
const LARGEST_TEXT = 4 * 1024 ** 3;
const LARGEST_OVER_LINK = 32 * 1024 ** 2;

/** Throws BINARY_FILE for a file that is damaged, or packed in another way than gzip or zstd. */
export async function unpack(file: LogFile, options: UnpackOptions): Promise<Unpacked> {
  const { source, path, name } = file;
  const { endBytes, onPiece, signal } = options;
  if (!/\.(?:gz|zst)$/i.test(name)) {
    throw new JeevesError('BINARY_FILE', `${name} cannot be unpacked. Rotate with gzip or zstd.`);
  }
  const tooLarge = (limit: number): JeevesError =>
    new JeevesError(
      'FILE_TOO_LARGE',
      `${name} is over ${formatBytes(limit)}, and was not unpacked. Rotate it more often.`,
    );
  if (source.hasLink && file.size > LARGEST_OVER_LINK) throw tooLarge(LARGEST_OVER_LINK);

  const pieces: Buffer[] = [];
  let [head, size, kept]: [Buffer, number, number] = [Buffer.alloc(0), 0, 0];

  async function* packed(): AsyncGenerator<Buffer> {
    for (let offset = 0; offset < file.size; offset += BYTES_AT_ONCE) {
      yield await source.read(path, offset, BYTES_AT_ONCE);
    }
  }
  async function keepEnd(text: AsyncIterable<Buffer>): Promise<void> {
    for await (const piece of text) {
      if (size === 0) head = piece.subarray(0, HEAD_BYTES);
      onPiece?.(piece, size);
      pieces.push(piece);
      size += piece.length;
      kept += piece.length;
      while (pieces[0] && kept - pieces[0].length >= endBytes) kept -= pieces.shift()?.length ?? 0;
      if (size > LARGEST_TEXT) throw tooLarge(LARGEST_TEXT);
    }
  }

  const create = /\.gz$/i.test(name) ? createGunzip : createZstdDecompress;
  await pipeline(packed, create({ chunkSize: BYTES_AT_ONCE }), keepEnd, { signal }).catch(
    (error: unknown) => {
      if (!/^Z(?:STD)?_/.test(codeOf(error) ?? '')) throw error;
      throw new JeevesError(
        'BINARY_FILE',
        `${name} is damaged, or still being packed: ${messageOf(error)}.`,
      );
    },
  );
  return { size, head, end: Buffer.concat(pieces).subarray(Math.max(0, kept - endBytes)) };
}
