import {
  decodeText,
  formatBytes,
  isBinary,
  JeevesError,
  unlessAborted,
} from '../../habitat/internal.ts';

const LARGEST_INPUT = 16 * 1024 * 1024;

/** All that is piped in, as text. */
export function readStdin(signal: AbortSignal): Promise<string> {
  return unlessAborted(read(), signal);
}

async function read(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > LARGEST_INPUT) {
      const message = `The input is larger than ${formatBytes(LARGEST_INPUT)}. Pipe in less.`;
      throw new JeevesError('INVALID_INPUT', message);
    }
  }

  const bytes = Buffer.concat(chunks);
  if (isBinary(bytes)) throw new JeevesError('INVALID_INPUT', 'The input is binary. Pipe in text.');
  return decodeText(bytes);
}
