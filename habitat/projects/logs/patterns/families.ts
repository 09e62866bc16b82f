// A name looks like any other word, so no mask finds it. It gives itself away by varying: shapes
// that agree in all but one place, and differ there often enough, are one family.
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
const ROUNDS = 2;

const INTRODUCES_NAME = /^(?:user|username|account|host|hostname|tenant|customer|as)$/i;
const VERB = /(?:ed|ing)$|^(?:log(?:in|out)|not|is|was|has)$/;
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
    const byLength = Map.groupBy(joinEqual(clusters), ({ tokens }) => tokens.length);
    clusters = [...byLength].flatMap(([length, alike]) => widenEachPlace(alike, length));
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
  let clusters = alike;
  if (length > MOST_TOKENS) return clusters;

  for (let place = length - 1; place >= 0 && clusters.length > 1; place--) {
    const rivals = Map.groupBy(clusters, ({ tokens }) =>
      OUTCOME.test(tokens[place] ?? '') ? tokens : tokens.with(place, BLANK).join(' '),
    );
    clusters = [...rivals.values()].flatMap((group) =>
      group.length > 1 && holdsValue(group, place) ? join(group, place) : group,
    );
  }
  return clusters;
}

/** Whether the one place in which these clusters differ holds a value. */
function holdsValue<T>(rivals: Cluster<T>[], place: number): boolean {
  const tokens = rivals[0]?.tokens ?? [];
  const context = tokens.filter((token, at) => at !== place && token !== BLANK).length;
  if (context < LEAST_CONTEXT) return false;
  if (place === 0) return rivals.length >= MANY_FIRST_WORDS;

  const words = rivals.map((rival) => rival.tokens[place] ?? '');
  if (words.length >= MANY_WORDS) return true;
  if (words.some((word) => VERB.test(word))) return false;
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
