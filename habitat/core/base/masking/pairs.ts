// Values that follow a secret's name: `password=…`, `"api_key": "…"` and `--token …`. Output often
// quotes source code, where the same names are followed by variables and types, which stay.
import { findBy, MASK, textAt, textBefore, type Span } from './spans.ts';
import { isEverydayWord, isPlaceholder, kindOfName, looksRandom, snakeCase } from './words.ts';

/** A value in the place of a credential. */
export interface Pair extends Span {
  /** False when it reads as code or prose. It is then hidden only if it is a known secret. */
  isLikely: boolean;
}

interface Parts {
  name: string;
  separator: string;
  quote: string;
  value: string;
  /** What follows the value. */
  after: string;
  /** Whether the name stands as an argument does: after a comma, a bracket or an indent. */
  isInList: boolean;
}

/** The end of a name, the quote that closes it, and what leads to its value. */
const NAME_END =
  /(pass(?:w(?:or)?d|phrase)?(?:\d|_confirmation)?|pwd?|secret|token|key(?:.base|.data)?|credentials?|cookie|auth(?:orization)?)(\\{0,3}["']\]?)?( {0,16}(?:=>|:=|=(?!=)|:(?!:)) {0,16}| is | )/gi;
const NAME_START = /(?<=([\w.-]{0,60}))/y;
const OPENING_QUOTE = /(?:\[|b)?(\\{0,3}["'])/y;
const BARE_VALUE = /[^\s"'`\\]{1,4096}/y;
/** `a=1; b=2`, or a scheme and its credentials. */
const REST_OF_HEADER = /[\w.-]{1,100}[= ][^\r\n"'\\]{1,4096}/y;
/** Where the next setting begins in a query, a connection string or a list. */
const NEXT_SETTING = /[&;,][\w.-]{1,40}[=:]|<\/|\)[.\]]/;
const LONGEST_QUOTED = 4096;

/** What a program says about a password, and the types that a declaration gives it. */
const SAYINGS = new Set(
  (
    'null nil none undefined true false yes no on off empty unset set missing required optional ' +
    'invalid valid incorrect wrong expired revoked ok error failed mismatch changed updated reset ' +
    'not hidden masked unknown string str text bytes number int bool boolean any object include ' +
    'omit same-origin await new'
  ).split(' '),
);
/** A variable's name, a package's version, a rule of a grammar, and a template. */
const NO_CREDENTIAL = /^[A-Z]+(?:_[A-Z]+)+$|^[~^]?\d+\.\d+\.[\dx]|^\d\*|[$#]\{\w|^%s/;
const MENTIONS_SECRET = /(?:^|_)(?:password|passwd|pass|pwd?|secret|token|key|auth|credentials?)/;

/** Options that take a password without naming it. */
const WORDS = String.raw`(?:[^\s|;&]{1,200} ){0,10}?`;
const OPTIONS = [
  String.raw`(?:mysql|mariadb)[\w-]{0,10} ${WORDS}-p'?`,
  String.raw`curl ${WORDS}(?:-u|--user) ?["']?[^\s:"']{0,100}:`,
  `redis-cli ${WORDS}-a ["']?`,
  `sshpass -p ["']?`,
];
const OPTION = new RegExp(String.raw`(?:${OPTIONS.join('|')})([^\s"'\\]{1,200})`, 'dg');

export function findPairs(text: string): Pair[] {
  const pairs: Pair[] = [];
  let readTo = 0;
  for (const match of text.matchAll(NAME_END)) {
    const pair = match.index >= readTo ? pairAt(text, match) : undefined;
    if (!pair) continue;
    pairs.push(pair);
    if (pair.isLikely) readTo = pair.end;
  }

  const options = findBy(OPTION, text)
    .map((span) => ({ ...span, isLikely: true }))
    .filter((span) => !isPlaceholder(textAt(text, span)));
  return [...pairs, ...options];
}

function pairAt(text: string, match: RegExpExecArray): Pair | undefined {
  const [whole, ending = '', nameQuote, separator = ''] = match;
  // A bare space follows these words all the time in prose, so most are dismissed at once.
  if (separator === ' ' && (nameQuote || !/^(?:pass|token|secret|key)/i.test(ending))) return;

  const name = (matchAt(NAME_START, text, match.index)?.[1] ?? '') + ending;
  const kind = name === 'key' ? undefined : kindOfName(name);
  const before = textBefore(text, match.index, 60);
  if (!kind || /(?:unexpected|\/)\s?$/i.test(before)) return undefined;

  const position = match.index + whole.length;
  const opening = matchAt(OPENING_QUOTE, text, position);
  const quote = opening?.[1] ?? '';
  const start = position + (opening?.[0].length ?? 0);
  const isHeader = /(?:cookie|authorization)$/i.test(name) && separator === ': ';
  const value = quote ? quotedAt(text, start, quote) : bareAt(text, start, isHeader);
  // In `"Password: ", "next"` and `"token=" + token`, the quote ends a string and begins none.
  if (isPlaceholder(value) || (quote && !nameQuote && /^[\s,:;+.)\]}]/.test(value))) return;

  const end = start + value.length;
  const isInList = /(?:, |\(|\n {4,})[\w.-]*$/.test(before);
  const parts = { name, separator, quote, value, after: text.slice(end, end + 2), isInList };
  if (!quote && isVariable(parts)) return undefined;
  // A member of JSON that is not a string is a number, or no credential.
  if (!quote && nameQuote?.includes('"') && separator.includes(':') && /^[\d[-]/.test(value)) {
    const digits = /^\d{4,}(?![\d.eE])/.exec(value)?.[0];
    return digits ? { start, end: start + digits.length, isLikely: true } : undefined;
  }
  return { start, end, isLikely: isCredential(parts, kind) };
}

function matchAt(pattern: RegExp, text: string, position: number): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(text);
}

/** Up to the closing quote, or to the end of a line that was cut short. */
function quotedAt(text: string, start: number, quote: string): string {
  const rest = text.slice(start, start + LONGEST_QUOTED);
  let end = 0;
  while (end < rest.length && !rest.startsWith(quote, end) && !/[\r\n]/.test(rest.charAt(end))) {
    // The string of JSON that holds this value ends here.
    if (rest[end] === '"' && /^"(?:[}\]]|, ?")/.test(rest.slice(end, end + 4))) break;
    end += rest[end] === '\\' ? 2 : 1;
  }
  return rest.slice(0, end);
}

function bareAt(text: string, start: number, isHeader: boolean): string {
  const header = isHeader && matchAt(REST_OF_HEADER, text, start)?.[0].trimEnd();
  if (header) return header;

  const word = matchAt(BARE_VALUE, text, start)?.[0] ?? '';
  let end = word.search(NEXT_SETTING);
  if (end < 0) end = word.length;
  while (/[,;:.)\]}>]/.test(word.charAt(end - 1))) end--;
  return word.slice(0, end);
}

/** `password=password`, `token = form.token` and `Client(api_key=openai_key)`. */
function isVariable({ name, separator, value, after, isInList }: Parts): boolean {
  if (/^[!&*@$:]{0,2}[A-Za-z_][\w.?:>-]{0,100}[([<]|^[([!=]|^\/[[(^\\]/.test(value)) return true;
  if (!/^[&*@$:]?[A-Za-z_][\w.?!]*$/.test(value) || looksRandom(value, 8)) return false;

  const isSetting = name === name.toUpperCase() && separator !== ' = ';
  if (isSetting && !value.includes('.')) return /^[,)]/.test(after) && !/\d/.test(value);
  if (/^[A-Za-z_]+\d?[?!]?\.[A-Za-z_.?]+\d?$/.test(value)) return true;

  const words = snakeCase(value);
  if (words === snakeCase(name)) return true;
  const isArgument = isInList || /^[,)]/.test(after);
  if (separator === '=' && !isArgument) return false;
  return (MENTIONS_SECRET.test(words) || words.endsWith('_hash')) && !/\d\d|\d$/.test(value);
}

function isCredential({ name, separator, quote, value, after }: Parts, kind: string): boolean {
  if (SAYINGS.has(value.toLowerCase()) || value.includes(MASK)) return false;
  if (/^pass$/i.test(name) && !/\D\d|\d\D/.test(value.replace(/[./%]/g, '0'))) return false;
  if (NO_CREDENTIAL.test(value)) return false;
  if (/cookie$/i.test(name)) return value.includes('=') || looksRandom(value);
  // The shell's working folder, and the file that holds a secret.
  if (/^(?:~|\.{0,2})\/[\w.-]+(?:\/[\w.-]+)*$/.test(value) && !looksRandom(value)) return false;

  const isMixed = /\d/.test(value) && /[A-Za-z]/.test(value) && value.length >= 6;
  const isOption = name.startsWith('--');
  if (!/[=:]/.test(separator) && !isOption) {
    return /password$/i.test(name) ? isMixed && !value.includes('=') : looksRandom(value, 16);
  }
  if (value.includes(' ')) {
    if (/authorization$/i.test(name)) return /^\w+ \S*[\d=]/.test(value);
    return kind === 'password' && !/^[A-Z]|\b(?:is|must|be|not|password)\b/.test(value);
  }

  if (kind === 'key') {
    if (value.length < 6 || (isEverydayWord(value) && !/secret$/i.test(name))) return false;
  } else if (/^password$/i.test(value) && quote) return false;
  if (quote || separator === '=') return true;
  if (isOption) return !value.startsWith('-') && (isMixed || /^--[a-z-]*password$/.test(name));

  const endsLine = /^(?:\r|\n|\\n|$)/.test(after);
  return isMixed || looksLikeYaml(separator, value, endsLine, kind);
}

/** `password: swordfish` ends its line, where a sentence or a declaration would go on. */
function looksLikeYaml(separator: string, value: string, endsLine: boolean, kind: string): boolean {
  const isWords = kind === 'password' ? /^[a-z\d][^A-Z]{3,}$/ : /^[a-z]+(?:-[a-z]+)+$/;
  return separator.trim() === ':' && endsLine && isWords.test(value);
}
