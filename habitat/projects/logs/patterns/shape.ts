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

export function shapeOf(message: string): Shape {
  const prepared = message.replace(COMPOUND_VALUE, BLANK).replace(SETTING, `=${BLANK}`);
  const tokens: string[] = [];

  const text = prepared.replace(ATOM, (atom, offset: number) => {
    const word = atom.replace(/(?<=.)[.!?]+$/, '');
    if (word !== BLANK && !/[\p{L}\p{N}]/u.test(word)) return atom;

    const afterBlank = tokens.at(-1) === BLANK;
    const isCalled = prepared[offset + atom.length] === '(';
    const isBlank = word === BLANK || isValue(word, isCalled) || (afterBlank && UNIT.test(word));
    if (!isBlank) tokens.push(word);
    else if (!afterBlank) tokens.push(BLANK);
    return isBlank ? BLANK + atom.slice(word.length) : atom;
  });

  // What leads a message is often the last of a header, which not every line has.
  if (tokens[0] === BLANK) tokens.shift();
  return { text: tidy(text), tokens };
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

/** A shape's text, blanked wherever `tokens`, which were widened from its own, have a blank. */
export function widenedText(shape: Shape, tokens: string[]): string {
  const words = shape.tokens.flatMap((word, at) => (word === BLANK ? [] : { word, at }));
  let next = 0;
  const text = shape.text.replace(ATOM, (atom) => {
    const { word, at } = words[next] ?? {};
    if (word === undefined || at === undefined || !atom.startsWith(word)) return atom;
    next++;
    return tokens[at] === BLANK ? BLANK + atom.slice(word.length) : atom;
  });
  return tidy(text);
}

/**
 * A number that two messages share when they differ only in words with a digit, and so have one
 * shape. It takes a twentieth of the time that `shapeOf` does, which makes it the key of a cache.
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
