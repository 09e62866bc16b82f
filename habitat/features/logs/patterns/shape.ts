// The shape of a message is what is left when everything that looks like a value is blanked out.

export const BLANK = '<*>';

export interface Shape {
  /** The message with its values blanked. */
  text: string;
  /** Its words and blanks, without punctuation. Messages with the same tokens are of one kind. */
  tokens: string[];
}

/** A word, a number, a path or a name. Scripts that use no spaces are split from what they touch. */
const ATOM = /<\*>|[\u2e80-\ud7ff]+|[^\s=,;:()[\]{}<>"'`|\u2e80-\ud7ff\uff00-\uffef]+/g;

const FULL_STOP = /(?<=[^.!?])[.!?]+$/;

const DAY = '(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)';
const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)';

/** Values that hold punctuation or spaces of their own. */
const COMPOUND_VALUE = new RegExp(
  [
    String.raw`\b[a-z][a-z\d+]{1,15}:\/\/[^\s"'<>)\]]*`,
    String.raw`\b[A-Z]:\\[^\s"',]*`,
    String.raw`\b(?:[\da-fA-F]{1,4}::?){3,}[\da-fA-F]{1,4}\b`,
    String.raw`\b(?:${DAY},? +(?:\d+ )?)?${MONTH} +(?=\d)`,
    String.raw`(?<=\d )(?:[AP]M|UTC|[A-Z]{1,2}[SDM]T|CET)\b`,
    String.raw`(?<![^\s"'(])\/[^\s"'?]*\?[^\s"']*`,
    // A user agent, and what an access log has for none.
    String.raw`(?<= ")(?:[A-Z][\w-]*\/\d[^"]*|-)(?=")`,
    // A list of words, and an empty list or string.
    String.raw`(?<=\[)['"]?[\w.-]+['"]?(?:, ?['"]?[\w.-]+['"]?)+(?=\])`,
    String.raw`(?<=[\s=:]\[)(?=\])|(?<=[\s=:]\{)(?=\})|(?<=[\s=:]")(?=")|(?<=[\s=:]')(?=')`,
    // A setting with no value.
    String.raw`(?<=\w=)-?(?=[,;)\]}]| +[\w.-]+=)`,
  ].join('|'),
  'g',
);

/** A setting's value varies, unless it is the one that says what happened. */
const SETTING =
  /(?<!(?:err|error|reason|cause|code|event|msg|message|status|result|desc|type|action))=(?:"[^"]*"|'[^']*'|[A-Za-z][^\s=,;:()[\]{}<>"']*(?![^\s,;)\]}]))/gi;

const ERROR_NAME = /(?:Error|Exception)$/;
const VALUE = /\d|^[~.]*\/.|\/.*\/|\\.|.@.|^(?:true|false|[a-f]{8,})$/i;
/** A host or a file. A class ends in a capital, and `user.created` in a whole word. */
const DOTTED_NAME = /^[\w-]+(?:(?:\.[\w-]+)+\.[a-z]\w*|\.(?:[a-z]{2,3}|json|html|ya?ml|local))$/;
const UNIT =
  /^(?:[KMGT]i?B|B|bytes?|[mnµu]?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|h|hours?|days?)$/i;

const RUN_OF_BLANKS = /<\*>(?:[\s,;:|/.-]*(?:<\*>|\(<\*>\)|\[<\*>\]))+/g;

/** A word this long that runs straight into a number, as in `savedOrders12`, is not part of an id. */
const SHORTEST_STEM = 6;
const STEM = new RegExp(`^[A-Za-z]{${SHORTEST_STEM},}(?=\\d)`);

export function shapeOf(message: string): Shape {
  const shape = blankValues(message);
  // Messages with no word left would all fall into one group, so the opening stem is kept.
  return shape.tokens.length > 0 ? shape : blankValues(message.replace(STEM, '$& '));
}

function blankValues(message: string): Shape {
  const prepared = message.replace(COMPOUND_VALUE, BLANK).replace(SETTING, `=${BLANK}`);
  const tokens: string[] = [];

  const text = prepared.replace(ATOM, (atom, offset: number) => {
    const word = atom.replace(FULL_STOP, '');
    if (word !== BLANK && !/[\p{L}\p{N}]/u.test(word)) return atom;

    const afterBlank = tokens.at(-1) === BLANK;
    const isCalled = prepared[offset + atom.length] === '(';
    const isBlank = word === BLANK || isValue(word, isCalled) || (afterBlank && UNIT.test(word));
    tokens.push(isBlank ? BLANK : word);
    return isBlank ? BLANK + atom.slice(word.length) : atom;
  });

  return { text: tidy(text), tokens: condensed(tokens) };
}

function isValue(word: string, isCalled: boolean): boolean {
  if (ERROR_NAME.test(word)) return false;
  return VALUE.test(word) || (!isCalled && DOTTED_NAME.test(word));
}

function tidy(text: string): string {
  // The second pass takes the brackets whose insides the first has joined.
  const joined = text.replace(RUN_OF_BLANKS, BLANK).replace(RUN_OF_BLANKS, BLANK);
  return joined.replace(/\s+/g, ' ').trim();
}

/** A text that fits all of these shapes: one of theirs, less the words that another lacks. */
export function sharedText(shapes: Shape[]): string {
  const first = shapes[0] as Shape;
  if (shapes.length === 1) return first.text;

  let shared = first.tokens;
  for (const { tokens } of shapes) shared = shared.filter((token) => tokens.includes(token));
  // A value can happen to be one of the message's own words.
  const kept = ({ tokens }: Shape): number =>
    tokens.filter((token) => token !== BLANK && shared.includes(token)).length;
  const { text, tokens } = shapes.reduce((a, b) => (kept(b) < kept(a) ? b : a));

  const blanked = text.replace(ATOM, (atom) => {
    const word = atom.replace(FULL_STOP, '');
    const varies = tokens.includes(word) && !shared.includes(word);
    return varies ? BLANK + atom.slice(word.length) : atom;
  });
  return tidy(blanked);
}

const LONGEST_ITEM = 8;

/**
 * Tokens with each run of blanks as one, and each list of like items as its first. A blank that
 * leads is dropped: it is often the last of a header, which not every line has.
 */
export function condensed(tokens: string[]): string[] {
  const kept: string[] = [];
  for (const token of tokens) {
    if (token === BLANK && (kept.at(-1) ?? BLANK) === BLANK) continue;
    kept.push(token);
    kept.length -= repeatAtEnd(kept);
  }
  return kept;
}

/** The length of an item, with a blank in it, that the tokens end on twice. Else 0. */
function repeatAtEnd(tokens: string[]): number {
  const last = tokens.length - 1;
  for (let size = 2; size <= LONGEST_ITEM && 2 * size <= tokens.length; size++) {
    let same = 0;
    while (same < size && tokens[last - same] === tokens[last - same - size]) same++;
    if (same === size && tokens.includes(BLANK, -size)) return size;
  }
  return 0;
}

/**
 * A number that two messages share when they differ only in words with a digit, other than in
 * the stem that they open with, and so have one shape. It takes a twentieth of the time that
 * `shapeOf` does, which makes it the key of a cache.
 */
export function fingerprintOf(message: string): number {
  let low = 0;
  let high = 0;
  let word = 0;
  let hasDigit = false;

  for (let index = 0; index <= message.length; index++) {
    const code = index < message.length ? message.charCodeAt(index) : 0;
    const lowerCase = code | 32;
    if (code >= 48 && code <= 57) {
      if (index >= SHORTEST_STEM && !hasDigit && low === 0) high = word;
      hasDigit = true;
    } else if (lowerCase >= 97 && lowerCase <= 122) {
      word = Math.imul(word ^ code, 0x01000193);
    } else {
      const part = hasDigit && !endsErrorName(message, index) ? 1 : word;
      low = Math.imul(low ^ part, 0x9e3779b1) + code;
      high = Math.imul((high << 5) ^ (high >>> 27) ^ code, 0x85ebca6b) + part;
      word = 0;
      hasDigit = false;
    }
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

function endsErrorName(message: string, end: number): boolean {
  if (message.charCodeAt(end - 1) <= 102) return false;
  return message.endsWith('Error', end) || message.endsWith('Exception', end);
}
