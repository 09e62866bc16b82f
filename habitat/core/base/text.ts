import { isUtf8 } from 'node:buffer';
import { stripVTControlCharacters } from 'node:util';
import bytes from 'bytes';

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be' | 'binary';

const SAMPLE_BYTES = 4096;

/**
 * Tells the encoding from a file's first bytes. Latin-1 is reported as UTF-8, because one log can
 * hold both: `decodeBytes` tells them apart line by line.
 */
export function detectEncoding(head: Uint8Array): Encoding {
  if (head[0] === 0xff && head[1] === 0xfe) return 'utf-16le';
  if (head[0] === 0xfe && head[1] === 0xff) return 'utf-16be';

  const sample = head.subarray(0, SAMPLE_BYTES);
  let evenZeros = 0;
  let oddZeros = 0;
  let controls = 0;
  for (const [index, byte] of sample.entries()) {
    if (byte === 0 && index % 2 === 0) evenZeros++;
    else if (byte === 0) oddZeros++;
    else if (byte < 7 || (byte > 13 && byte < 27)) controls++;
  }

  if (controls > sample.length / 10) return 'binary';
  if (evenZeros + oddZeros === 0) return 'utf-8';

  // Without a BOM, UTF-16 gives itself away by a zero in one half of most pairs.
  const pairs = sample.length / 2;
  if (oddZeros > pairs * 0.6 && evenZeros < pairs * 0.05) return 'utf-16le';
  if (evenZeros > pairs * 0.6 && oddZeros < pairs * 0.05) return 'utf-16be';
  return 'binary';
}

/** Decodes whole lines of a text file, without a BOM. */
export function decodeBytes(bytes: Uint8Array, encoding: Exclude<Encoding, 'binary'>): string {
  if (encoding !== 'utf-8' || isUtf8(bytes)) return new TextDecoder(encoding).decode(bytes);

  return Buffer.from(bytes)
    .toString('latin1')
    .split('\n')
    .map((line) => Buffer.from(line, 'latin1'))
    .map((line) => new TextDecoder(isUtf8(line) ? 'utf-8' : 'windows-1252').decode(line))
    .join('\n');
}

/** A file's text with `\n` line ends, however it was saved. Undefined for a binary file. */
export function decodeText(bytes: Uint8Array): string | undefined {
  const encoding = detectEncoding(bytes);
  if (encoding === 'binary') return undefined;
  return decodeBytes(bytes, encoding).replace(/\r\n?/g, '\n');
}

/** The way back: text in the encoding and line ends of the file that it is to replace, if any. */
export function encodeLike(saved: Buffer | undefined, text: string): Buffer {
  const encoding = saved && detectEncoding(saved);
  if (!saved || !encoding || encoding === 'binary') return Buffer.from(text);

  const lineEnd = /\r\n?|\n/.exec(decodeBytes(saved, encoding))?.[0] ?? '\n';
  const hasBom = /^(efbbbf|fffe|feff)/.test(saved.toString('hex', 0, 3));
  let styled = lineEnd === '\n' ? text : text.replace(/\r?\n/g, lineEnd);
  if (hasBom && !styled.startsWith('\ufeff')) styled = `\ufeff${styled}`;

  if (encoding === 'utf-16le') return Buffer.from(styled, 'utf16le');
  if (encoding === 'utf-16be') return Buffer.from(styled, 'utf16le').swap16();
  const staysLatin1 = !isUtf8(saved) && !/[\u0100-\uffff]/.test(styled);
  return Buffer.from(styled, staysLatin1 ? 'latin1' : 'utf8');
}

export function stripColours(text: string): string {
  return text.includes('\u001b') ? stripVTControlCharacters(text) : text;
}

/** Runs of white space, line breaks included, become one space. */
export function collapseSpaces(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

/** Shortens text to at most `limit` UTF-16 units, and shows that it did. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Keeps the start and the end, where output tends to say what it is and how it ended. */
export function clipMiddle(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  const gap = `\n… ${text.length - 2 * half} characters left out …\n`;
  return (text.slice(0, half) + gap + text.slice(text.length - half)).toWellFormed();
}

/** "1 file", "2 files". */
export function plural(count: number, noun: string, many = `${noun}s`): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${count === 1 ? noun : many}`;
}

export function formatBytes(count: number): string {
  return bytes.format(count, { decimalPlaces: 1, unitSeparator: ' ' }) ?? '';
}

const URL_PATTERN = /\b(?:(?:https?|ssh|git):\/\/|[\w.-]{1,64}@[\w.-]{1,253}:)[^\s<>"`]{1,2048}/g;

/** The web and git URLs in a text, each with and without the punctuation that may follow it. */
export function findUrls(text: string): string[] {
  const found = (text.match(URL_PATTERN) ?? []).flatMap((url) => [
    url,
    url.replace(/[.,;:!?'*_]+$/, ''),
    url.replace(/[.,;:!?'*_)\]]+$/, ''),
  ]);
  return [...new Set(found)];
}
