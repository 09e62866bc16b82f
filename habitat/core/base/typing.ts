// What a phone does to typed text: it curls quotes, joins hyphens, ends a line with a full stop, and
// pastes characters that cannot be seen.

/** Each character that a phone puts in, and the plain forms that it may stand for, likeliest first. */
const PLAIN_FORMS: Record<string, string[]> = {
  '‘': ["'"],
  '’': ["'"],
  '‚': ["'"],
  '“': ['"'],
  '”': ['"'],
  '„': ['"'],
  '«': ['"'],
  '»': ['"'],
  '—': ['--', '-'],
  '–': ['-', '--'],
  '…': ['...'],
  '\u00a0': [' '],
  '\u202f': [' '],
};
const FROM_A_PHONE = new RegExp(`[${Object.keys(PLAIN_FORMS).join('')}]`, 'g');

/** Zero-width spaces, direction marks, soft hyphens and their like. */
export const INVISIBLE = /\p{Cf}/gu;

/** What may follow a word without being part of it. */
export const PUNCTUATION = '.,:;!?…。！？';

/** The text as a keyboard would have typed it. */
export function plainForm(text: string): string {
  return text
    .replace(INVISIBLE, '')
    .replace(FROM_A_PHONE, (typed) => PLAIN_FORMS[typed]?.[0] ?? '');
}

/** Widens a regular expression, so that what a phone put in it matches its plain forms too. */
export function withPlainForms(pattern: string): string {
  // Escapes and character classes are passed over, since a group means something else there.
  return pattern.replace(/\\.|\[(?:\\.|[^\\\]])*\]?|[^ -~]/gsu, (piece) => {
    const forms = PLAIN_FORMS[piece]?.map((form) => form.replaceAll('.', '\\.'));
    if (forms) return `(?:${[piece, ...forms].join('|')})`;
    return /^\p{Cf}$/u.test(piece) ? `(?:${piece})?` : piece;
  });
}

export function withoutEndPunctuation(text: string): string {
  let end = text.length;
  while (end > 0 && `${PUNCTUATION} `.includes(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}

/** What stands between a pair of quotes, straight or curly. Undefined when there is no such pair. */
export function unquoted(text: string): string | undefined {
  const [, double, single] = /^(?:["“”„«](.*)["“”»]|['‘’‚](.*)['‘’])$/s.exec(text) ?? [];
  return double ?? single;
}

/** A name in a form for comparing, in which case, quotes, spacing and a full stop do not count. */
export function nameKey(name: string): string {
  const plain = plainForm(name).normalize('NFC').replace(/\s+/g, ' ').replace(/-+/g, '-');
  const bare = withoutEndPunctuation(plain.trim().toLowerCase());
  return withoutEndPunctuation(unquoted(bare)?.trim() ?? bare);
}

/** The item that a typed name stands for. One that is spelled exactly so outranks the rest. */
export function findNamed<Item>(
  typed: string,
  items: Item[],
  nameOf: (item: Item) => string,
): Item | undefined {
  const key = nameKey(typed);
  return (
    items.find((item) => nameOf(item) === typed) ??
    items.find((item) => key !== '' && nameKey(nameOf(item)) === key)
  );
}
