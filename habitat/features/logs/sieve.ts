// Ripgrep gets through a large file several times faster than Node can. It only narrows the search:
// the lines that it lets through are decoded and tested like any others.
import { execFile } from 'node:child_process';
import type { Block } from './backward.ts';

/** With more candidates than this, reading on from the end finds enough of them sooner. */
const LARGEST_OUTPUT = 8 * 1024 * 1024;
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
  let output: string;
  try {
    const { rgPath } = await import('@vscode/ripgrep');
    output = await new Promise((resolve, reject) => {
      const options = { maxBuffer: LARGEST_OUTPUT, env: {}, signal };
      execFile(rgPath, [...FLAGS, '--regexp', pattern, '--', path], options, (error, stdout) => {
        const foundNone = error?.code === 1;
        if (error && !foundNone) reject(error);
        else resolve(stdout);
      });
    });
  } catch {
    signal?.throwIfAborted();
    return undefined;
  }

  const lines = output
    .split('\n')
    .filter((line) => Number.parseInt(line, 10) < end)
    .map((line) => line.slice(line.indexOf(':') + 1));
  return { bytes: Buffer.from(lines.join('\n')), offset: 0, startsLine: true };
}
