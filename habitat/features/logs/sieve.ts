// Ripgrep gets through a large file several times faster than Node can. It only narrows the search:
// the lines that it lets through are decoded and tested like any others.
import { execFile, type ExecFileException } from 'node:child_process';
import { promisify } from 'node:util';
import type { Block } from './backward.ts';

/** With more candidates than this, reading on from the end finds enough of them sooner. */
const LARGEST_OUTPUT = 8 * 1024 * 1024;
const NOTHING_FOUND = 1;
const FLAGS = ['--no-config', '--text', '--encoding=none', '--no-unicode', '--byte-offset'];

/**
 * The lines before `end` that match a pattern, as one block that stands for all that part of the
 * file. Undefined when there are too many, or ripgrep cannot run here.
 */
export async function sieve(
  path: string,
  pattern: string,
  end: number,
  signal?: AbortSignal,
): Promise<Block | undefined> {
  let output = '';
  try {
    const { rgPath } = await import('@vscode/ripgrep');
    const args = [...FLAGS, '--regexp', pattern, '--', path];
    const options = { maxBuffer: LARGEST_OUTPUT, env: {}, signal };
    output = (await promisify(execFile)(rgPath, args, options)).stdout;
  } catch (error) {
    signal?.throwIfAborted();
    if ((error as ExecFileException).code !== NOTHING_FOUND) return undefined;
  }

  const lines = output
    .split('\n')
    .filter((line) => Number.parseInt(line, 10) < end)
    .map((line) => line.slice(line.indexOf(':') + 1));
  return { bytes: Buffer.from(lines.join('\n')), offset: 0, startsLine: true };
}
