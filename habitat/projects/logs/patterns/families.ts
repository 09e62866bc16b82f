// A name looks like any other word, so no mask finds it. It gives itself away by varying: shapes
// that agree in all but one place, and differ there often enough, are one family.
import { randomInt } from 'node:crypto';
import { BLANK, widenedText, type Shape } from './shape.ts';

export interface Family<T> {
  template: string;
  members: T[];
}

interface Cluster<T> {
  tokens: string[];
  /** The member that the template is drawn from, whose tokens line up with `tokens`. */
  model: Shape;
  members: T[];
}

/** Two or three words in one place are more often outcomes, such as opened and closed. */
const MANY_WORDS = 4;
/** A message's first word is usually its verb or its subject. */
const MANY_FIRST_WORDS = 8;
/** The words that shapes must share before a difference between them is put down to a value. */
const LEAST_CONTEXT = 2;
const MOST_TOKENS = 60;
/** Sixty of these add up to a whole number that a double still holds. */
const LARGEST_SHARE = 2 ** 47;
const ROUNDS = 2;

const INTRODUCES_NAME = /^(?:user|username|account|host|hostname|tenant|customer|as)$/i;
const VERB = /[a-z]{3}(?:ed|ing)$|^(?:log(?:in|out)|not|is|was|has)$/;
/** Words that say what happened stay apart, however many stand in one place. */
const OUTCOME =
  /(?:Error|Exception)$|^E[A-Z]{4,}$|^(?:[Ff]ail(?:ed|ure)|succe(?:ss|eded)|refused|denied|timeout)$/;

export function familiesOf<T extends { shape: Shape }>(members: T[]): Family<T>[] {
  let clusters = members.map((member) => ({
    tokens: member.shape.tokens,
    model: member.shape,
    members: [member],
  }));

  for (let round = 0; round < ROUNDS; round++) {
    const before = clusters.length;
    const byLength = Map.groupBy(joinEqual(clusters), ({ tokens }) => tokens.length);
    clusters = [...byLength].flatMap(([length, alike]) => widenEachPlace(alike, length));
    if (clusters.length === before) break;
  }
  return joinEqual(clusters).map(({ model, tokens, members: all }) => ({
    template: tokens === model.tokens ? model.text : widenedText(model, tokens),
    members: all,
  }));
}

/** Widening can leave blanks side by side, and those count as one. */
function joinEqual<T>(clusters: Cluster<T>[]): Cluster<T>[] {
  const keyOf = ({ tokens }: Cluster<T>): string =>
    tokens.filter((token, at) => token !== BLANK || (tokens[at - 1] ?? BLANK) !== BLANK).join(' ');
  return [...Map.groupBy(clusters, keyOf).values()].map((equal) => join(equal));
}

function widenEachPlace<T>(alike: Cluster<T>[], length: number): Cluster<T>[] {
  if (length > MOST_TOKENS || alike.length === 1) return alike;

  // A cluster's sum, less one token's share, stands for the rest of it without building a string.
  const shares = Array.from({ length }, () => new Map<string, number>());
  const shareOf = (token: string, place: number): number => {
    const known = shares[place] as Map<string, number>;
    if (!known.has(token)) known.set(token, randomInt(LARGEST_SHARE));
    return known.get(token) as number;
  };
  const summed = (cluster: Cluster<T>) => ({
    cluster,
    sum: cluster.tokens.reduce((sum, token, place) => sum + shareOf(token, place), 0),
  });

  let entries = alike.map(summed);
  for (let place = length - 1; place >= 0; place--) {
    if (shares[place]?.size === 1) continue;
    const rivals = Map.groupBy(entries, ({ cluster: { tokens }, sum }) => {
      const token = tokens[place] ?? '';
      return OUTCOME.test(token) ? sum : sum - shareOf(token, place);
    });
    if (rivals.size === entries.length) continue;

    entries = [...rivals.values()].flatMap((group) => {
      const clusters = group.map(({ cluster }) => cluster);
      return group.length > 1 && holdsValue(clusters, place)
        ? summed(join(clusters, place))
        : group;
    });
  }
  return entries.map(({ cluster }) => cluster);
}

/** Whether the one place in which these clusters differ holds a value. */
function holdsValue<T>(rivals: Cluster<T>[], place: number): boolean {
  const tokens = rivals[0]?.tokens ?? [];
  const context = tokens.filter((token, at) => at !== place && token !== BLANK).length;
  if (context < LEAST_CONTEXT) return false;
  if (place === 0) return rivals.length >= MANY_FIRST_WORDS;

  const words = rivals.map((rival) => rival.tokens[place] ?? '');
  // A few names end as verbs do. Where half of the words do, they tell of different events.
  if (2 * words.filter((word) => VERB.test(word)).length >= words.length) return false;
  if (words.length >= MANY_WORDS) return true;
  return INTRODUCES_NAME.test(tokens[place - 1] ?? '') || words.includes(BLANK);
}

function join<T>(clusters: Cluster<T>[], blankAt?: number): Cluster<T> {
  const first = clusters[0] as Cluster<T>;
  if (clusters.length === 1) return first;
  return {
    model: first.model,
    tokens: blankAt === undefined ? first.tokens : first.tokens.with(blankAt, BLANK),
    members: clusters.flatMap(({ members }) => members),
  };
}
