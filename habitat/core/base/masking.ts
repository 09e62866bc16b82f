import { shortHash } from './hash.ts';
import { findCards } from './masking/cards.ts';
import { KnownSecrets, SHORTEST_MASKED_SECRET, type Secret } from './masking/known.ts';
import { findPairs } from './masking/pairs.ts';
import { findLoneKeyLines } from './masking/private-keys.ts';
import { findPasswordHashes, findShapes, findUrlPasswords } from './masking/shapes.ts';
import { hide, MASK, merged, textAt, type Span } from './masking/spans.ts';
import { isEverydayWord } from './masking/words.ts';

export { MASK, SHORTEST_MASKED_SECRET };

/**
 * How much is hidden. Each level takes in the one before it.
 * - `known`: the values that Jeeves knows.
 * - `text`: and credentials of unmistakable shape. It is safe on source code.
 * - `output`: and whatever follows a secret's name, password hashes and card numbers. It is
 *   for what a program printed.
 */
export type Level = 'known' | 'text' | 'output';

/** A text in pieces, in which each known secret is a fingerprint, so that it can be stored. */
export type Sealed = (string | { fingerprint: string })[];

/** Completes a credential that a text ends in the middle of. */
const ANY_ENDING = `${'A1'.repeat(20)}@host`;
/** A JSON Web Token that has begun, and has not reached its third part. */
const OPEN_JWT = /(?<![\w-])eyJ[\w-]*(?:\.[\w-]*)?$/;

/** Source code holds these too, as examples and test data. */
const ONLY_IN_OUTPUT = [findUrlPasswords, findPasswordHashes, findLoneKeyLines, findCards];

const SHORTEST_UNIQUE_VALUE = 16;
const ESCAPE = /\\([!-/:-@[-`{-~])/g;
const CHARACTER = new RegExp(`${ESCAPE.source}|.`, 'gs');

/** Hides secrets. It guards against accidents, and is no boundary. */
export class Masker {
  readonly #readSecrets: () => readonly Secret[];
  #secrets: readonly Secret[] | undefined;
  #known = new KnownSecrets([]);

  /** `readSecrets` returns the same array for as long as the secrets stay the same. */
  constructor(readSecrets: () => readonly Secret[]) {
    this.#readSecrets = readSecrets;
  }

  /** Changes when the known values do, so that whatever was masked earlier can be masked again. */
  get version(): string {
    return this.#current().fingerprint;
  }

  known(text: string): string {
    return hide(text, spansIn(text, 'known', this.#current()));
  }

  text(text: string): string {
    return hide(text, spansIn(text, 'text', this.#current()));
  }

  /** As `text`, but what merely looks like a secret stays if `source` has it too. */
  textExcept(text: string, source: string): string {
    const known = this.#current();
    const isInSource = ({ start, end }: Span): boolean => {
      // A short value could be there by chance, so its neighbours have to be there as well.
      const margin = end - start < SHORTEST_UNIQUE_VALUE ? 1 : 0;
      return source.includes(text.slice(start - margin, end + margin).trim());
    };
    const spans = spansIn(text, 'text', known).filter((span) => !isInSource(span));
    return hide(text, [...spans, ...known.findIn(text)]);
  }

  output(text: string): string {
    return hide(text, spansIn(text, 'output', this.#current()));
  }

  /** For Markdown, in which an escape may stand in the middle of a secret. */
  markdown(text: string, level: Level = 'text'): string {
    const known = this.#current();
    const spans = spansIn(text, level, known);
    const plain = text.replace(ESCAPE, '$1');
    const inPlain = plain === text ? [] : spansIn(plain, level, known);
    if (inPlain.length === 0) return hide(text, spans);

    const places = [...text.matchAll(CHARACTER)].map(({ index }) => index);
    const placeOf = (index: number): number => places[index] ?? text.length;
    const escaped = inPlain.map(({ start, end }) => ({ start: placeOf(start), end: placeOf(end) }));
    return hide(text, [...spans, ...escaped]);
  }

  /** A copy of JSON-like data, with every string and key masked. */
  value<T>(value: T, level: Level = 'text'): T {
    const known = this.#current();
    const mask = (text: string): string => hide(text, spansIn(text, level, known));
    const visit = (item: unknown, key = ''): unknown => {
      if (level === 'output' && isSecretMember(key, item)) return MASK;
      if (typeof item === 'string') return mask(item);
      if (Array.isArray(item)) return item.map((inner) => visit(inner, key));
      if (typeof item !== 'object' || item === null) return item;
      if ('toJSON' in item && typeof item.toJSON === 'function') return visit(item.toJSON());
      return Object.fromEntries(
        Object.entries(item).map(([name, inner]) => [mask(name), visit(inner, name)]),
      );
    };
    return visit(value) as T;
  }

  /**
   * The values that `text` hides, each exactly as it stands. An everyday word that Jeeves does not
   * know, as in `postgres://test:test@localhost`, is left out.
   */
  secretsIn(text: string): string[] {
    const known = this.#current();
    const values = merged(spansIn(text, 'text', known)).map((span) => textAt(text, span));
    return [...new Set(values)].filter((value) => known.words.has(value) || !isEverydayWord(value));
  }

  /** Whether a value is, or holds, one that Jeeves knows, and does not merely look like a secret. */
  isKnown(value: string): boolean {
    const known = this.#current();
    return known.words.has(value) || known.findIn(value).length > 0;
  }

  /** For text that is still being written: holds back an ending that could grow into a secret. */
  unfinished(text: string): string {
    const known = this.#current();
    const growing = spansIn(text + ANY_ENDING, 'text', known).filter(
      ({ end }) => end > text.length,
    );
    const starts = known.spellings.map((spelling) => startOfUnfinished(text, spelling));
    const cut = Math.min(
      OPEN_JWT.exec(text)?.index ?? text.length,
      ...growing.map(({ start }) => start),
      ...starts,
    );
    const whole = spansIn(text, 'text', known).filter(({ start }) => start < cut);
    return hide(text.slice(0, cut), whole);
  }

  seal(text: string): Sealed {
    const known = this.#current();
    const pieces: Sealed = [];
    let position = 0;
    for (const span of known.findIn(text).sort((a, b) => a.start - b.start || b.end - a.end)) {
      const value = textAt(text, span);
      if (span.start < position || known.words.has(value)) continue;
      pieces.push(text.slice(position, span.start), { fingerprint: shortHash(value, 16) });
      position = span.end;
    }
    return [...pieces, text.slice(position)];
  }

  /** A secret that has been removed since the text was sealed comes back as the mask. */
  unseal(pieces: Sealed): string {
    const { spellings } = this.#current();
    const valueOf = (fingerprint: string): string =>
      spellings.find((spelling) => shortHash(spelling, 16) === fingerprint) ?? MASK;
    return pieces
      .map((piece) => (typeof piece === 'string' ? piece : valueOf(piece.fingerprint)))
      .join('');
  }

  #current(): KnownSecrets {
    const secrets = this.#readSecrets();
    if (secrets !== this.#secrets) {
      this.#secrets = secrets;
      this.#known = new KnownSecrets(secrets);
    }
    return this.#known;
  }
}

function spansIn(text: string, level: Level, known: KnownSecrets): Span[] {
  if (text.length < SHORTEST_MASKED_SECRET) return [];
  const values = known.findIn(text);
  if (level === 'known') return values;

  const isOutput = level === 'output';
  const isKnownWord = (span: Span): boolean => known.words.has(textAt(text, span));
  const pairs = isOutput || known.words.size > 0 ? findPairs(text) : [];
  return [
    ...values,
    ...findShapes(text),
    ...pairs.filter((pair) => (isOutput && pair.isLikely) || isKnownWord(pair)),
    ...(isOutput ? ONLY_IN_OUTPUT.flatMap((find) => find(text)) : []),
  ];
}

/** Whether a member of some data would be hidden, were the data printed as JSON. */
function isSecretMember(key: string, value: unknown): boolean {
  if (typeof value !== 'string' && typeof value !== 'number') return false;
  const name = `${JSON.stringify(key)}:`;
  const json = name + JSON.stringify(value);
  return [...findPairs(json).filter(({ isLikely }) => isLikely), ...findCards(json)].some(
    ({ start, end }) => start <= name.length + 1 && end >= json.length - 1,
  );
}

/** Where a text begins to spell a secret that it does not finish. Its length, if it does not. */
function startOfUnfinished(text: string, secret: string): number {
  let start = text.indexOf(secret.charAt(0), text.length - secret.length + 1);
  while (start >= 0 && !secret.startsWith(text.slice(start))) {
    start = text.indexOf(secret.charAt(0), start + 1);
  }
  return start < 0 ? text.length : start;
}
