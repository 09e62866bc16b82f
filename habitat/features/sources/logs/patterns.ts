// Sorts errors into patterns. A pattern is one kind of event, and keeps its key while its template
// widens to take in new members.
import { keyOf } from '../../../core/base/hash.ts';
import type { Occurred } from '../../incidents/index.ts';
import { familiesOf, shapeOf, type Shape } from '../../logs/index.ts';
import type { Sighting } from './sightings.ts';

/** The data that is reported with each pattern, and comes back when the next is looked for. */
export interface Pattern {
  template: string;
  /** Enough of its shapes to recognise the next of the family by. */
  shapes: string[];
}

type Known = { key: string; data: Pattern; lastSeenAt: number };
type Member = { shape: Shape; sighting?: Sighting; known?: Known };

const MOST_SHAPES = 8;

/** Makes each sighting an event, under the key of the pattern that it belongs to. */
export function recognise(sightings: Sighting[], patterns: Known[]): Occurred[] {
  const byShape = new Map(patterns.flatMap((one) => one.data.shapes.map((text) => [text, one])));
  const found = new Map<Known | Member[], { template: string; sightings: Sighting[] }>();
  const add = (family: Known | Member[], template: string, sighting: Sighting): void => {
    const entry = found.get(family) ?? { template, sightings: [] };
    entry.template = template;
    entry.sightings.push(sighting);
    found.set(family, entry);
  };

  const strangers: Member[] = [];
  for (const sighting of sightings) {
    const known = byShape.get(sighting.shape.text);
    if (known) add(known, known.data.template, sighting);
    else strangers.push({ shape: sighting.shape, sighting });
  }

  const relatives: Member[] = [...(strangers.length > 0 ? byShape : [])].map(([text, known]) => ({
    shape: shapeOf(text),
    known,
  }));
  for (const { template, members } of familiesOf([...relatives, ...strangers])) {
    const [latest] = members
      .flatMap(({ known }) => known ?? [])
      .sort((a, b) => b.lastSeenAt - a.lastSeenAt);
    for (const { sighting } of members) if (sighting) add(latest ?? members, template, sighting);
  }

  return [...found].flatMap(([family, { template, sightings: its }]) => {
    const known = Array.isArray(family) ? undefined : family;
    const shapes = new Set([...(known?.data.shapes ?? []), ...its.map(({ shape }) => shape.text)]);
    const data: Pattern = { template, shapes: [...shapes].slice(0, MOST_SHAPES) };
    const key = known?.key ?? keyOf(data.shapes[0]);
    return its.map(({ shape: _shape, ...seen }) => ({ ...seen, key, title: template, data }));
  });
}
