// A name, such as a user's or a host's, looks like any other word, so no pattern finds it. It is
// recognised by how it varies: often in one message, or a little in many, as in a header.
import { isOfRequest } from './requests.ts';
import { BLANK, type Shape } from './shape.ts';
import { eachInTurn, type Filling, type Pausable } from './slots.ts';
import { isEveryday, isIdentifier, isSmallWord, OUTCOME, tellsEvent } from './words.ts';

export interface Message {
  tokens: string[];
  model: Shape;
}

/** Two or three words in one place are more often outcomes, such as opened and closed. */
const MANY_WORDS = 4;
const MANY_IDENTIFIERS = 3;
/** A message's first word is usually its verb or its subject. */
const MANY_FIRST_WORDS = 8;
const MOST_SPARSE = 50;
/** The words that messages must share before a difference between them is put down to a value. */
const LEAST_CONTEXT = 2;
/** A word is a name throughout a log when it varies in messages of this many lengths… */
const MANY_LENGTHS = 3;
/** …and in this share of the messages that have it. */
const LEAST_VARYING_SHARE = 1 / 3;

const INTRODUCES_NAME = /^(?:user|username|account|host|hostname|tenant|customer|as)$/i;
const NOTHING = /^(?:null|nil|none|undefined|nan)$/i;
const EXCEPTION_NAME = /(?:Error|Exception)$/;

/** The fillings of a slot that could be values, or none when too little stands around them. */
export function rivalsIn<T extends Message>(slot: Filling<T>[]): Filling<T>[] {
  const rivals = slot.filter(couldBeValue);
  if (rivals.every((one) => one.word === rivals[0]?.word)) return [];

  const { owner, word } = rivals[0] as Filling<T>;
  const context = owner.tokens.filter((token) => token !== BLANK).length - Number(word !== BLANK);
  // When many different words follow a verb, that verb is context enough, as in `Installing requests`.
  const isObject = rivals.length >= MANY_FIRST_WORDS && tellsEvent(owner.tokens[0] ?? '');
  return context >= (isObject ? 1 : LEAST_CONTEXT) ? rivals : [];
}

function couldBeValue({ owner, word }: Filling<Message>): boolean {
  if (word === BLANK) return true;
  return !(OUTCOME.test(word) || isOfRequest(word) || owner.model.text.includes(`${word}=`));
}

interface Variation {
  /** Messages that differ in these are unrelated, whatever other names they hold. */
  lengths: Set<number>;
  neighbours: Set<string>;
  times: number;
}

/** The words that are names wherever they stand in this log. */
export function* namesIn(messages: Message[], slots: Filling<Message>[][]): Pausable<Set<string>> {
  const varying = new Map<string, Variation>();
  yield* eachInTurn(slots, (slot) => {
    const bare = slot.find(({ word }) => word === BLANK);
    const rivals = slot.filter((one) => one.place === 0 || !isExtra(one, bare));
    const words = wordsOf(rivals);
    if (rivals.length < 2 || 2 * words.filter(isEveryday).length > words.length) return;

    for (const { owner, place, word } of rivals) {
      const { tokens } = owner;
      const record = varying.get(word) ?? { lengths: new Set(), neighbours: new Set(), times: 0 };
      record.lengths.add(tokens.length);
      // Columns of a header have the same neighbours in every message.
      record.neighbours.add(
        `${tokens[place - 1]} ${place === 0 ? tokens.at(-1) : tokens[place + 1]}`,
      );
      record.times++;
      varying.set(word, record);
    }
  });

  const uses = new Map<string, number>();
  for (const [word, { lengths, neighbours }] of varying) {
    if (
      lengths.size >= MANY_LENGTHS &&
      neighbours.size > 1 &&
      word !== BLANK &&
      !isPlainEvent(word)
    ) {
      uses.set(word, 0);
    }
  }
  yield* eachInTurn(uses.size > 0 ? messages : [], ({ tokens }) => {
    for (const token of tokens) if (uses.has(token)) uses.set(token, (uses.get(token) ?? 0) + 1);
  });

  const variesOften = (word: string): boolean =>
    (varying.get(word)?.times ?? 0) >= LEAST_VARYING_SHARE * (uses.get(word) ?? 0);
  return new Set([...uses.keys()].filter(variesOften));
}

/** Whether a word is a state, written in capitals, or a verb. Neither is taken for a name. */
function isPlainEvent(word: string): boolean {
  return word === word.toUpperCase() || (tellsEvent(word) && !word.endsWith('ing'));
}

/** The fillings, of all slots, that are values. */
export function* valuesIn<T extends Message>(slots: Filling<T>[][]): Pausable<Filling<T>[]> {
  const values: Filling<T>[][] = [];
  const sparse: Filling<T>[][] = [];
  yield* eachInTurn(slots, (slot) => {
    if (isCrowded(slot)) values.push(withoutSentences(slot));
    else sparse.push(slot);
  });

  // A word that proved to be a value in one message counts as a value in the others too.
  const proven = new Set(values.flatMap(wordsOf).filter((word) => !isEveryday(word)));
  yield* eachInTurn(sparse, (slot) => {
    if (isAtStart(slot)) return;
    const likely = slot.filter(
      (one) => one.word === BLANK || proven.has(one.word) || looksLikeValue(one, slot),
    );
    if (likely.some((one) => one.word !== likely[0]?.word)) values.push(likely);
  });
  return values.flat().filter(({ word }) => word !== BLANK);
}

function isCrowded(slot: Filling<Message>[]): boolean {
  const words = wordsOf(slot);
  if (words.length < (isAtStart(slot) ? MANY_FIRST_WORDS : MANY_WORDS)) return false;
  // A few names are everyday words too. Where half of the words are, they tell of different events.
  return 2 * words.filter(isEveryday).length < words.length;
}

/** In `Unpacking <*> over <*>`, "over" only looks as if it stood where `Unpacking git` has a name. */
function withoutSentences<T extends Message>(slot: Filling<T>[]): Filling<T>[] {
  const shortest = slot
    .filter(({ word }) => word !== BLANK && !isEveryday(word))
    .reduce((least, { owner }) => Math.min(least, owner.tokens.length), Infinity);
  return slot.filter(
    ({ owner, place, word }) =>
      !isEveryday(word) ||
      (owner.tokens.length <= shortest &&
        !(isSmallWord(word) && owner.tokens[place - 1] === BLANK)),
  );
}

function isAtStart(slot: Filling<Message>[]): boolean {
  return slot.some(({ place }) => place <= 0);
}

/** For a slot with too few words to go by their number. */
function looksLikeValue(filling: Filling<Message>, slot: Filling<Message>[]): boolean {
  const { owner, place, word } = filling;
  // A slot this large is here only because its words are everyday ones, which are not values.
  if (slot.length > MOST_SPARSE) return false;

  const previous = owner.tokens[place - 1] ?? '';
  const bare = slot.find((one) => one.word === BLANK);
  const hasBlank = bare !== undefined;
  if (NOTHING.test(word)) return hasBlank;
  // `1 file` and `2 files`.
  if (previous === BLANK && slot.some((one) => isPluralOf(one.word, word))) return true;

  // The names in an exception's message are the program's own, and each is a bug of its own.
  if (!hasBlank && owner.tokens.some((token) => EXCEPTION_NAME.test(token))) return false;
  const { text } = owner.model;
  if (text.includes(`'${word}'`) || text.includes(`"${word}"`)) return true;
  if (hasBlank && (isIdentifier(word) || text.includes(`${BLANK}:${word}`))) return true;
  if (tellsEvent(word)) return false;
  if (INTRODUCES_NAME.test(previous)) return true;
  if (isIdentifier(word)) return slot.length >= MANY_IDENTIFIERS;
  return hasBlank && !isEveryday(word) && !isExtra(filling, bare);
}

/** Whether a word stands beside a blank, and so adds to a message that has the blank alone. */
function isExtra({ owner }: Filling<Message>, bare?: Filling<Message>): boolean {
  return bare !== undefined && owner.tokens.length > bare.owner.tokens.length;
}

function isPluralOf(one: string, other: string): boolean {
  return one === `${other}s` || other === `${one}s`;
}

function wordsOf(slot: Filling<Message>[]): string[] {
  return [...new Set(slot.map(({ word }) => word))].filter((word) => word !== BLANK);
}
