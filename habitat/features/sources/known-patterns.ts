import { familiesOf } from '../logs/patterns/families.ts';
import { shapeOf, type Shape } from '../logs/patterns/shape.ts';
import type { Database } from '../../core/store/database.ts';
import type { Rate } from '../incidents/rate.ts';
import type { Sighting } from './sightings.ts';

export interface KnownPattern {
  id?: number;
  template: string;
  /** Enough of its shapes to recognise the next of the family by. */
  shapes: string[];
  rate: Rate;
  lastSeenAt: number;
  incident: number;
}

/** The sightings of one pattern, summed. */
export interface Occurrence extends Omit<Sighting, 'shape'> {
  template: string;
  shapes: string[];
  known?: KnownPattern;
}

type Row = Omit<KnownPattern, 'shapes' | 'rate'> & { shapes: string; rate: string };
type Member = { shape: Shape; sighting?: Sighting; known?: KnownPattern };

const MOST_PATTERNS = 1000;
const MOST_SHAPES = 8;

/** The error patterns that a project has logged while it was watched. */
export class KnownPatterns {
  readonly #database: Database;
  readonly #projectId: string;

  constructor(database: Database, projectId: string) {
    this.#database = database;
    this.#projectId = projectId;
  }

  /** Sorts sightings into patterns, commonest first. */
  recognise(sightings: Sighting[]): Occurrence[] {
    const patterns = this.#all();
    const byShape = new Map(patterns.flatMap((known) => known.shapes.map((text) => [text, known])));
    const found = new Map<KnownPattern | Member[], { template: string; sightings: Sighting[] }>();
    const add = (key: KnownPattern | Member[], template: string, sighting: Sighting): void => {
      const entry = found.get(key) ?? { template, sightings: [] };
      entry.template = template;
      entry.sightings.push(sighting);
      found.set(key, entry);
    };

    const strangers: Member[] = [];
    for (const sighting of sightings) {
      const known = byShape.get(sighting.shape.text);
      if (known) add(known, known.template, sighting);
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

    return [...found]
      .map(([key, entry]) =>
        sum(entry.template, entry.sightings, Array.isArray(key) ? undefined : key),
      )
      .sort((a, b) => b.count - a.count);
  }

  save(patterns: KnownPattern[]): void {
    for (const { id, template, shapes, rate, lastSeenAt, incident } of patterns) {
      this.#database.run(
        'REPLACE INTO error_patterns VALUES (?, ?, ?, ?, ?, ?, ?)',
        id ?? null,
        this.#projectId,
        template,
        JSON.stringify(shapes),
        JSON.stringify(rate),
        lastSeenAt,
        incident,
      );
    }
    if (patterns.every(({ id }) => id !== undefined)) return;

    // What the owner has muted is the last to be forgotten.
    this.#database.run(
      `DELETE FROM error_patterns WHERE id IN (
         SELECT pattern.id FROM error_patterns AS pattern
         LEFT JOIN incidents ON incidents.id = pattern.incident
         WHERE pattern.project = ?
         ORDER BY muted_until > pattern.last_seen_at AND kind != 'storm' DESC,
           pattern.last_seen_at DESC, pattern.id
         LIMIT -1 OFFSET ?)`,
      this.#projectId,
      MOST_PATTERNS,
    );
  }

  #all(): KnownPattern[] {
    const rows = this.#database.all<Row>(
      `SELECT id, template, shapes, rate, last_seen_at AS lastSeenAt, incident
       FROM error_patterns WHERE project = ?`,
      this.#projectId,
    );
    return rows.map((row) => ({
      ...row,
      shapes: JSON.parse(row.shapes) as string[],
      rate: JSON.parse(row.rate) as Rate,
    }));
  }
}

function sum(template: string, sightings: Sighting[], known?: KnownPattern): Occurrence {
  const { source, sample } = sightings[0] as Sighting;
  const shapes = new Set([...(known?.shapes ?? []), ...sightings.map(({ shape }) => shape.text)]);
  return {
    template,
    known,
    source,
    sample,
    shapes: [...shapes].slice(0, MOST_SHAPES),
    count: sightings.reduce((total, { count }) => total + count, 0),
    firstAt: sightings.reduce((time, { firstAt }) => Math.min(time, firstAt), Infinity),
    lastAt: sightings.reduce((time, { lastAt }) => Math.max(time, lastAt), 0),
  };
}
