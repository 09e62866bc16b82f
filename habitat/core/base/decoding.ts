// Bytes are read as their BOM says, and otherwise as UTF-8. Nothing is guessed: a byte that is not
// UTF-8 shows as U+FFFD, and a file that holds one is never written back.
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { JeevesError } from './errors.ts';

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

/** How much of a file's start `isBinary` looks at. */
export const HEAD_BYTES = 4096;

/** Bytes from the middle of a file have no BOM, so they need the `encodingByBom` of its start. */
export function decode(bytes: Uint8Array, encoding: Encoding = 'utf-8'): string {
  return legacyHookDecode(bytes, encoding);
}

export function encodingByBom(head: Uint8Array): Encoding {
  return getBOMEncoding(head) ?? 'utf-8';
}

export function decodeText(bytes: Uint8Array, encoding?: Encoding): string {
  return plainText(decode(bytes, encoding));
}

/** Text as a reader should see it: with `\n` line ends, and no NUL that could split a secret. */
export function plainText(text: string): string {
  return text.replaceAll('\0', '').replace(/\r\n?/g, '\n');
}

// oxlint-disable-next-line no-control-regex
const CONTROL_CODES = /[\x01-\x06\x0e-\x1a\x1c-\x1f]/g;

/**
 * Whether a file is a picture, an archive or the like, which nobody should be shown as text. Those
 * have NULs among many other control codes. NULs alone, as a power cut leaves in a log, do not count.
 */
export function isBinary(head: Uint8Array): boolean {
  const text = decode(head.subarray(0, HEAD_BYTES));
  // A PDF and a tar archive begin with plain text, so they are known by their signatures.
  if (text.startsWith('%PDF-') || /\0ustar[\0 ]/.test(text)) return true;

  const controlCodes = text.match(CONTROL_CODES)?.length ?? 0;
  return text.includes('\0') && controlCodes > text.replaceAll('\0', '').length / 25;
}

/**
 * The bytes that put `text` in place of a file's `saved` ones, with the same BOM and line ends.
 * Throws when the file holds bytes that its reader could not see, since those would be lost.
 */
export function encodeOver(saved: Buffer | undefined, text: string, name: string): Buffer {
  if (!saved || isBinary(saved)) return Buffer.from(text);

  const encoding = encodingByBom(saved);
  const bom = getBOMEncoding(saved) ? '\ufeff' : '';
  const before = decode(saved);
  if (before.includes('\0') || !encode(bom + before, encoding).equals(saved)) {
    throw unwritable(name, before);
  }

  // Text that has a CR in it has chosen its own line ends.
  const lineEnd = (/\r?\n/.exec(before) ?? /\r/.exec(before))?.[0] ?? '\n';
  const lines = text.includes('\r') ? text : text.replaceAll('\n', lineEnd);
  return encode(lines.startsWith('\ufeff') ? lines : bom + lines, encoding);
}

function encode(text: string, encoding: Encoding): Buffer {
  if (encoding === 'utf-8') return Buffer.from(text);
  const bytes = Buffer.from(text, 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}

function unwritable(name: string, text: string): JeevesError {
  const at = text.search(/[\0\ufffd]/);
  const what = text[at] === '\0' ? 'a NUL byte' : 'a byte that is not UTF-8';
  return new JeevesError(
    'INVALID_INPUT',
    `${name} has ${what} on line ${text.slice(0, at).split('\n').length}, which rewriting it ` +
      'would lose, so it is left as it is. Save it as UTF-8 first, with an editor or iconv.',
  );
}
