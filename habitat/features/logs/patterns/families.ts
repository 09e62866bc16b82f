// Shapes that differ only in names are one family. Each round blanks the names that it can tell,
// which makes more shapes alike, and so lets the next round tell more.
import { namesIn, rivalsIn, valuesIn, type Message } from './names.ts';
import { BLANK, condensed, sharedText, type Shape } from './shape.ts';
import { eachInTurn, sharedSlots, type Filling, type Pausable } from './slots.ts';

export interface Family<T> {
  template: string;
  members: T[];
}

interface Cluster<T> extends Message {
  members: T[];
}

const MOST_ROUNDS = 6;

export function familiesOf<T extends { shape: Shape }>(members: T[]): Family<T>[] {
  const work = findFamilies(members);
  for (;;) {
    const step = work.next();
    if (!step.done) continue;
    return step.value.map((all) => ({
      template: sharedText(all.map(({ shape }) => shape)),
      members: all,
    }));
  }
}

/** The members of each family. */
export function* findFamilies<T extends { shape: Shape }>(members: T[]): Pausable<T[][]> {
  let clusters = yield* joinEqual(
    members.map((one) => ({ tokens: one.shape.tokens, model: one.shape, members: [one] })),
  );
  for (let round = 0; round < MOST_ROUNDS && (yield* blankNames(clusters)); round++) {
    clusters = yield* joinEqual(clusters);
  }
  return clusters.map((cluster) => cluster.members);
}

/** Returns whether it found any. */
function* blankNames(clusters: Message[]): Pausable<boolean> {
  const slots: Filling<Message>[][] = [];
  yield* eachInTurn(yield* sharedSlots(clusters), (slot) => {
    const rivals = rivalsIn(slot);
    if (rivals.length > 0) slots.push(rivals);
  });

  const widened = new Map<Message, string[]>();
  const names = yield* namesIn(clusters, slots);
  yield* eachInTurn(names.size > 0 ? clusters : [], (cluster) => {
    if (!cluster.tokens.some((token) => names.has(token))) return;
    const tokens = cluster.tokens.map((token) => (names.has(token) ? BLANK : token));
    if (tokens.some((token) => token !== BLANK)) widened.set(cluster, tokens);
  });

  yield* eachInTurn(yield* valuesIn(slots), ({ owner, place }) => {
    const tokens = (widened.get(owner) ?? owner.tokens).with(place, BLANK);
    if (tokens.some((token) => token !== BLANK)) widened.set(owner, tokens);
  });

  yield* eachInTurn(widened, ([cluster, tokens]) => {
    cluster.tokens = condensed(tokens);
  });
  return widened.size > 0;
}

function* joinEqual<T>(clusters: Cluster<T>[]): Pausable<Cluster<T>[]> {
  const joined = new Map<string, Cluster<T>>();
  yield* eachInTurn(clusters, (cluster) => {
    const key = cluster.tokens.join(' ');
    const equal = joined.get(key);
    if (equal) for (const member of cluster.members) equal.members.push(member);
    else joined.set(key, cluster);
  });
  return [...joined.values()];
}
