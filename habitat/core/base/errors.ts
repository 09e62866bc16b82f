import { inspect } from 'node:util';
import type { Button } from './reply.ts';

interface JeevesErrorOptions extends ErrorOptions {
  /** The slash commands that the message gives as its remedy. In a chat, only these can be tapped. */
  offers?: string[];
  /** Go under the message, when it is the answer to a command. */
  buttons?: Button[];
}

/**
 * A failure that a person can act on: the message names the cause and the remedy. It is plain text,
 * apart from `code` in backticks, so it may quote anyone's words as they are.
 */
export class JeevesError extends Error {
  readonly code: string;
  readonly offers: string[];
  readonly buttons: Button[];

  constructor(code: string, message: string, options?: JeevesErrorOptions) {
    super(message, options);
    this.name = 'JeevesError';
    this.code = code;
    this.offers = options?.offers ?? [];
    this.buttons = options?.buttons ?? [];
  }
}

/** How a failure looks to a model, and to `jeeves tool`. */
export interface ErrorResult {
  error: string;
  message: string;
}

export function isErrorResult(value: unknown): value is ErrorResult {
  return typeof value === 'object' && value !== null && 'error' in value && Boolean(value.error);
}

export function toErrorResult(error: unknown, fallbackCode = 'TOOL_FAILED'): ErrorResult {
  const code = error instanceof JeevesError ? error.code : fallbackCode;
  return { error: code, message: messageOf(error) };
}

export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  if (typeof error !== 'object' || error === null) return String(error);
  if ('message' in error) return String(error.message);
  try {
    return JSON.stringify(error);
  } catch {
    return inspect(error);
  }
}

/** The `code` of a system error, such as `ENOENT`, or of a JeevesError. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** The work's result, or undefined when it fails with one of these codes. */
export function unlessFailsWith<T>(codes: string[], work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (codes.includes(codeOf(error) ?? '')) return undefined;
    throw error;
  });
}

export function fileNotFound(path: string): JeevesError {
  return new JeevesError('FILE_NOT_FOUND', `${path} does not exist. Check the path.`);
}

const DISK_FULL = /ENOSPC|EDQUOT|disk is full/;
const UNWRITABLE = /EACCES|EPERM|EROFS|ENOTDIR|EEXIST|readonly database|unable to open|disk I\/O/;

/** Explains a write that the disk refused. Any other error comes back as it is. */
export function explainStorageError(error: unknown, path: string): unknown {
  if (error instanceof JeevesError) return error;

  const detail = messageOf(error);
  if (DISK_FULL.test(detail)) {
    const message = `The disk that holds ${path} is full. Free some space there.`;
    return new JeevesError('STORAGE_FAILED', message, { cause: error });
  }
  if (UNWRITABLE.test(detail)) {
    const message = `Cannot write to ${path} (${detail}). Check its owner, permissions and disk.`;
    return new JeevesError('STORAGE_FAILED', message, { cause: error });
  }
  return error;
}
