import { aligned, pastLineEnd, type Log } from './log.ts';

/** A stretch of a log. Its bytes are good only until the next block is asked for. */
export interface Block {
  bytes: Buffer;
  offset: number;
  /** False when the block is all one piece of a line that began in an earlier block. */
  startsLine: boolean;
}

/** Small enough that a short tail costs one quick read, whatever the size of the file. */
const FIRST_BLOCK = 64 * 1024;
const LARGEST_BLOCK = 2 * 1024 * 1024;
/** Pieces of one line share this much, so that a filter cannot fall between two of them. */
const OVERLAP = 4096;

/** Reads a log from its end to its start, in blocks that begin at the start of a line. */
export async function* blocksBackward(log: Log): AsyncGenerator<Block> {
  const scratch: Buffer[] = [];
  const readBefore = async (end: number, length: number, slot: number): Promise<Block> => {
    const offset = Math.max(0, end - length);
    const buffer =
      length === LARGEST_BLOCK ? (scratch[slot] ??= Buffer.allocUnsafe(length)) : undefined;
    const bytes = await log.read(offset, end - offset, buffer);
    if (offset === 0) return { bytes, offset, startsLine: true };

    const skip = pastLineEnd(bytes, log.encoding, 'first');
    if (skip > 0 && skip < bytes.length) {
      return { bytes: bytes.subarray(skip), offset: offset + skip, startsLine: true };
    }
    if (length < LARGEST_BLOCK) return readBefore(end, LARGEST_BLOCK, slot);
    return { bytes, offset, startsLine: false };
  };

  let block = await readBefore(aligned(log.size, log.encoding), FIRST_BLOCK, 0);
  for (let count = 1; block.offset > 0; count++) {
    const end = block.startsLine ? block.offset : block.offset + OVERLAP;
    const length = Math.min(LARGEST_BLOCK, FIRST_BLOCK * 2 ** count);

    // Once a search is under way, the disk reads the next block while this one is looked through.
    const ahead = count > 2 && !log.hasLink ? readBefore(end, length, count % 2) : undefined;
    ahead?.catch(() => {});
    yield block;
    block = await (ahead ?? readBefore(end, length, count % 2));
  }
  yield block;
}
