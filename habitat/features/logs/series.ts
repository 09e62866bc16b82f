// A log and the copies that rotation makes of it are one series, named after the log itself.
import { posix } from 'node:path';

const PACKED = /\.(?:gz|zst|xz|bz2|lz4|zip)$/i;
const DATE = String.raw`(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d[\dT._-]{0,20}`;
/** A count or a date, after the ending or before it. */
const ROTATED = new RegExp(String.raw`(?:[._-]{0,2}${DATE}|\.\d{1,3})(?=(?:\.[a-z]+)?$)`);

/** `app.log` for `app.log.2.gz`, `app.log-20300107`, `app.1.log` and `app__2030-01-07_00-00-00.log`. */
export function seriesOf(name: string): string {
  const file = posix.basename(name);
  return name.slice(0, name.length - file.length) + file.replace(PACKED, '').replace(ROTATED, '');
}

export function isPacked(name: string): boolean {
  return PACKED.test(name);
}

export function isNamedAsLog(name: string): boolean {
  return /[._](?:log|out|err|txt|jsonl|ndjson)$/i.test(seriesOf(name));
}
