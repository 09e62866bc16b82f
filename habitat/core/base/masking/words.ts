// Judgements on single names and values: which name a secret, and which could be one.
import { MASK } from './spans.ts';

const PASSWORD_NAME = /(?:passw(?:or)?d|passphrase|(?:^|_)(?:pass|pwd|pw))(?:\d|_confirmation)?$/;
const KEY_KINDS =
  'api|app|access|account|admin|auth|client|deploy|encryption|license|master|private|role|' +
  'secret|service|session|signing|stripe|subscription';
const KEY_NAME = new RegExp(
  `(?:secret|token|credentials?|cookie|authorization|(?:^|_)auth|(?:${KEY_KINDS})_?key(?:_base|_data)?)$`,
);
/** A place in a list, a parser's token, a flag or a count. */
const HARMLESS_NAME =
  /(?:^|_)(?:page|next|continuation|sync|cancel|cancellation|bos|eos|pad|unk|is|has|use|per|public|publishable)_/;

const PLACEHOLDER =
  /^(?:\$\{.*|\$\(.*|\$[A-Z_]+\d?|\$[a-z_]+|\$\d|#?\{.*|<.*|%\(?\w*\)?[sdvq]|%\w+%|\[[a-z ]+\].*|[*x•.…?_-]+|redacted|filtered)$/i;

/** `dbPassword`, `DB-PASSWORD` and `db.password` all become `db_password`. */
export function snakeCase(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[.-]/g, '_')
    .toLowerCase();
}

/** People choose passwords, so one may look like anything. Keys and tokens are made by programs. */
export function kindOfName(name: string): 'password' | 'key' | undefined {
  const words = snakeCase(name);
  if (HARMLESS_NAME.test(words.replace(/^next_(?!public|page|token)/, ''))) return undefined;
  if (PASSWORD_NAME.test(words)) return 'password';
  return KEY_NAME.test(words) ? 'key' : undefined;
}

/** A value that stands for another, such as `${DB_PASSWORD}`, `<token>`, `***` or a mask, numbered or not. */
export function isPlaceholder(value: string): boolean {
  return value === '' || value.startsWith(MASK.slice(0, -1)) || PLACEHOLDER.test(value);
}

/** One word that can be pronounced, such as `postgres`, which code and people say for other reasons. */
export function isEverydayWord(value: string): boolean {
  return /^(?:[A-Z]?[a-z]{1,13}|[A-Z]{1,13})$/.test(value) && !/[^aeiouy]{5}/i.test(value);
}

/** Whether a value has a stretch of letters and digits that no person would make up as a name. */
export function looksRandom(value: string, shortest = 12): boolean {
  return value
    .split(/[^A-Za-z\d]/)
    .some((part) => part.length >= shortest && (part.match(/\d[A-Za-z]/g)?.length ?? 0) >= 2);
}
