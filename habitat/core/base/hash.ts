import { createHash } from 'node:crypto';

/** The first hex digits of a SHA-256. Stored keys and folder names are made of these, so it never changes. */
export function shortHash(content: string | Uint8Array, digits: number): string {
  return createHash('sha256').update(content).digest('hex').slice(0, digits);
}

/** A short name that stands for JSON-like data. */
export function keyOf(value: unknown): string {
  return shortHash(JSON.stringify(value), 16);
}
