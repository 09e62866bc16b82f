import { posix } from 'node:path';
import type { Masker } from '../core/base/masking.ts';
import type { Project } from '../core/workspace/config.ts';

/** Logs, rotated ones too, dumps and exports, and the files of a log folder that are no code. */
const PRINTED =
  /\.(?:log|out|err|txt|jsonl|ndjson|csv|tsv|har|dump)(?:[.-][\d-]+)?$|(?:^|\/)logs?\/(?:.*\/)?[^/.]+(?:\.json|\.\d+)?$|_log$/i;

/** How to mask a file: as output when a program wrote it, and otherwise as source. */
export function fileMask(
  masker: Masker,
  path: string,
  project?: Project,
): (text: string) => string {
  const patterns = [project?.statusFile, ...(project?.logPatterns ?? []).map((log) => log.pattern)];
  const isPrinted =
    PRINTED.test(path) || patterns.some((pattern) => pattern && posix.matchesGlob(path, pattern));
  return (text) => (isPrinted ? masker.output(text) : masker.text(text));
}
