import { appendFileSync, existsSync, renameSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Clock } from './clock.ts';
import { codeOf } from './errors.ts';
import { makePrivateFolder, PRIVATE_FILE } from './files.ts';
import type { Masker } from './masking.ts';

type LogLevel = 'info' | 'warn' | 'error';
type LogFields = Record<string, unknown>;
export type Logger = Record<LogLevel, (message: string, fields?: LogFields) => void>;

const ROTATE_AT_BYTES = 10 * 1024 * 1024;
const ROTATED_FILES = 4;
const DEEPEST_CAUSE = 5;

/**
 * Writes masked JSON lines, synchronously, so that the last line before a crash is on disk.
 * Every write opens the file anew, which lets the bot and the CLI share it across rotations.
 */
export function createFileLogger(path: string, clock: Clock, masker: Masker): Logger {
  const write = (level: LogLevel) => (message: string, fields?: LogFields) => {
    try {
      const record = { time: new Date(clock.now()).toISOString(), level, message, ...fields };
      const line = JSON.stringify(record, (_key, value) => describeError(value, 0));
      makeRoom(path);
      appendFileSync(path, `${masker.output(line)}\n`, { mode: PRIVATE_FILE });
    } catch {
      // A log that cannot be written must not break the work that it describes.
    }
  };
  return { info: write('info'), warn: write('warn'), error: write('error') };
}

/** Keeps only the fields that explain an error. The rest can hold whole requests, keys included. */
function describeError(value: unknown, depth: number): unknown {
  if (!(value instanceof Error)) return value;
  const cause = depth < DEEPEST_CAUSE ? describeError(value.cause, depth + 1) : undefined;
  return { message: value.message, code: codeOf(value), stack: value.stack, cause };
}

function makeRoom(path: string): void {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (size === undefined) return makePrivateFolder(dirname(path));
  if (size < ROTATE_AT_BYTES) return;

  for (let age = ROTATED_FILES; age >= 1; age--) {
    const newer = age === 1 ? path : `${path}.${age - 1}`;
    if (existsSync(newer)) renameSync(newer, `${path}.${age}`);
  }
}
