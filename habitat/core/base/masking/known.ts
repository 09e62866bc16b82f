// The values that Jeeves has been told, or has read in a project's .env files.
import { shortHash } from '../hash.ts';
import type { Span } from './spans.ts';
import { isEverydayWord } from './words.ts';

/** Shorter values would blank out ordinary words and numbers. */
export const SHORTEST_MASKED_SECRET = 6;

export interface Secret {
  value: string;
  /** The variable that holds it. */
  name?: string;
  /** Set when the value also names something public, such as a project or a database. */
  isAlsoName?: boolean;
}

/** A text to look for, whose secret part begins at `hiddenFrom`. */
interface Form {
  text: string;
  hiddenFrom: number;
}

/** Any text of six characters holds a whole piece of four that starts at a multiple of three. */
const PIECE = 4;
const STRIDE = SHORTEST_MASKED_SECRET - PIECE + 1;
const BUCKETS = 2 ** 16;
/** Up to this many, a search for each is quicker than one pass for all. */
const FEW_FORMS = 16;

/** Finds any number of values in one pass over a text. */
export class KnownSecrets {
  /** Everyday words and short values, which are hidden only in the place of a credential. */
  readonly words = new Set<string>();
  /** Every spelling of the values that are hidden wherever they stand. */
  readonly spellings: string[];
  readonly #forms: Form[] = [];
  readonly #isUsed = new Uint8Array(BUCKETS);
  readonly #buckets = new Map<number, (Form & { offset: number })[]>();
  #fingerprint: string | undefined;

  constructor(secrets: readonly Secret[]) {
    const names = new Set(secrets.flatMap(({ value, isAlsoName }) => (isAlsoName ? value : [])));
    const spellings = new Set<string>();

    for (const { name, value } of secrets) {
      if (value.length >= SHORTEST_MASKED_SECRET && !isEverydayWord(value) && !names.has(value)) {
        for (const spelling of spellingsOf(value)) spellings.add(spelling);
        continue;
      }
      this.words.add(value);
      for (const start of name ? [`${name}=`, `${name}="`, `${name}='`] : []) {
        this.#add({ text: start + value, hiddenFrom: start.length });
      }
    }
    this.spellings = [...spellings];
    for (const text of spellings) this.#add({ text, hiddenFrom: 0 });
  }

  get fingerprint(): string {
    return (this.#fingerprint ??= shortHash(
      [...this.spellings, ...this.words].sort().join('\0'),
      16,
    ));
  }

  findIn(text: string): Span[] {
    const spans: Span[] = [];
    const found = ({ text: { length }, hiddenFrom }: Form, start: number): void => {
      const end = start + length;
      const isPartOfWord = hiddenFrom > 0 && /[\w.(]/.test(text.charAt(end));
      if (!isPartOfWord) spans.push({ start: start + hiddenFrom, end });
    };

    if (this.#forms.length <= FEW_FORMS) {
      for (const form of this.#forms) {
        let start = -1;
        while ((start = text.indexOf(form.text, start + 1)) >= 0) found(form, start);
      }
      return spans;
    }
    for (let position = 0; position + PIECE <= text.length; position += STRIDE) {
      const bucket = bucketAt(text, position);
      if (!this.#isUsed[bucket]) continue;
      for (const form of this.#buckets.get(bucket) ?? []) {
        const start = position - form.offset;
        if (start >= 0 && text.startsWith(form.text, start)) found(form, start);
      }
    }
    return spans;
  }

  /** Values often share their start, as URLs and tokens do, so the pieces come from the end. */
  #add(form: Form): void {
    this.#forms.push(form);
    const first = form.text.length - SHORTEST_MASKED_SECRET;
    for (let offset = first; offset >= 0 && offset < first + STRIDE; offset++) {
      const bucket = bucketAt(form.text, offset);
      this.#isUsed[bucket] = 1;
      this.#buckets.set(bucket, [...(this.#buckets.get(bucket) ?? []), { ...form, offset }]);
    }
  }
}

function bucketAt(text: string, position: number): number {
  let hash = 0;
  for (let index = 0; index < PIECE; index++) hash = hash * 41 + text.charCodeAt(position + index);
  return hash & (BUCKETS - 1);
}

/** A value as it is, and as it looks in JSON, a URL, escaped Markdown and line-by-line output. */
function spellingsOf(secret: string): string[] {
  const longLines = secret
    .split(/\r?\n/)
    .filter((line) => line.length >= 20 && !line.startsWith('-----'));
  return [
    secret,
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(secret.toWellFormed()),
    secret.replace(/[\\`*_[\]<>~|&]/g, '\\$&'),
    ...longLines,
  ];
}
