import { stripVTControlCharacters } from 'node:util';
import bytes from 'bytes';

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
