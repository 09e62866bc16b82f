// A slot is a place in a message, known by all that stands before it and after it. Blanks next to
// it are left out of that, so `user <*> left` and `user ann <*> left` have one slot in common.
import { BLANK } from './shape.ts';

/** What one message has in a slot. Before its first token, at place -1, each has a blank. */
export interface Filling<T> {
  owner: T;
  place: number;
  word: string;
}

/** Long work is a generator that yields wherever it can be paused. */
export type Pausable<Result> = Generator<void, Result>;

const MOST_TOKENS = 80;
const MESSAGES_AT_ONCE = 2000;

export function* eachInTurn<T>(items: Iterable<T>, visit: (item: T) => void): Pausable<void> {
  let count = 0;
  for (const item of items) {
    visit(item);
    if (++count % MESSAGES_AT_ONCE === 0) yield;
  }
}

/** The fillings of each slot that more than one message has. */
export function* sharedSlots<T extends { tokens: string[] }>(
  messages: T[],
): Pausable<Filling<T>[][]> {
  const compared = messages.filter(({ tokens }) => tokens.length <= MOST_TOKENS);
  const total = compared.reduce((sum, { tokens }) => sum + tokens.length + 1, 0);
  const keys = new Float64Array(total);

  // Most slots are one message's alone. A table of counts rules them out faster than a map could.
  const counts = new Uint8ClampedArray(8 * total + 1);
  let next = 0;
  yield* eachInTurn(compared, ({ tokens }) => {
    for (const key of slotKeys(tokens)) {
      const cell = key % counts.length;
      counts[cell] = (counts[cell] ?? 0) + 1;
      keys[next++] = key;
    }
  });

  const slots = new Map<number, Filling<T>[]>();
  next = 0;
  yield* eachInTurn(compared, (owner) => {
    for (let place = -1; place < owner.tokens.length; place++) {
      const key = keys[next++] ?? 0;
      if (counts[key % counts.length] === 1) continue;
      const fillings = slots.get(key) ?? [];
      fillings.push({ owner, place, word: owner.tokens[place] ?? BLANK });
      slots.set(key, fillings);
    }
  });
  return [...slots.values()].filter((fillings) => fillings.length > 1);
}

/** A number for each slot of a message, from place -1 on. */
function slotKeys(tokens: string[]): number[] {
  const hashes = tokens.map(hashOf);
  const before = runningHashes(hashes);
  const after = runningHashes(hashes.toReversed());

  const keys: number[] = [];
  for (let place = -1; place < tokens.length; place++) {
    const head = 2 * Math.max(0, tokens[place - 1] === BLANK ? place - 1 : place);
    const tail = 2 * (tokens.length - place - (tokens[place + 1] === BLANK ? 2 : 1));
    const low = Math.imul(before[head] ?? 0, 0x2c1b3c6d) ^ (after[tail] ?? 0);
    const high = Math.imul(before[head + 1] ?? 0, 0x297a2d39) ^ (after[tail + 1] ?? 0);
    keys.push((high >>> 11) * 2 ** 32 + (low >>> 0));
  }
  return keys;
}

/** Two 32-bit hashes of the first n values, for each n from 0. */
function runningHashes(values: number[]): number[] {
  let low = 1;
  let high = 2;
  const hashes = [low, high];
  for (const value of values) {
    low = Math.imul(low ^ (low >>> 15) ^ value, 0x9e3779b1);
    high = Math.imul(high ^ (high >>> 13), 0x85ebca6b) + value;
    hashes.push(low, high | 0);
  }
  return hashes;
}

function hashOf(token: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < token.length; index++) {
    hash = Math.imul(hash ^ token.charCodeAt(index), 0x01000193);
  }
  return hash;
}
