// Which keys config.json can have, and where. All of it comes from the schema, so a new key needs
// no entry here.
import * as z from 'zod';
import { knownKey, nearestKey, quoteKey } from './spelling.ts';

export type Schema = z.core.$ZodType;

const laterSchemas = new WeakMap<Schema, Schema>();

/** A value that has the keys of `schema`, but is checked only when it is used. */
export function checkedLater(schema: Schema): z.ZodUnknown {
  const unchecked = z.unknown();
  laterSchemas.set(unchecked, schema);
  return unchecked;
}

/** The keys of an object of settings. Undefined for a map, whose names are the owner's own. */
export function keysOf(schema: Schema | undefined): string[] | undefined {
  const objects = formsOf(schema).filter((form) => form instanceof z.ZodObject);
  return objects.length > 0 ? objects.flatMap(({ shape }) => Object.keys(shape)) : undefined;
}

/** The schema of a setting, of a list's item or of a map's entry. */
export function schemaAt(schema: Schema | undefined, key: string | number): Schema | undefined {
  for (const form of formsOf(schema)) {
    if (typeof key === 'number') {
      if (form instanceof z.ZodArray) return form.element;
    } else if (form instanceof z.ZodRecord) {
      return form.valueType;
    } else if (form instanceof z.ZodObject && Object.hasOwn(form.shape, key)) {
      return form.shape[key] as Schema;
    }
  }
  return undefined;
}

/** What a value can be, without wrappers such as `optional`. */
function formsOf(schema: Schema | undefined): Schema[] {
  if (!schema) return [];
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(formsOf);
  if (schema instanceof z.ZodPipe) return [schema.in, schema.out].flatMap(formsOf);

  const { innerType } = schema._zod.def as { innerType?: Schema };
  const inner = innerType ?? laterSchemas.get(schema);
  return inner ? formsOf(inner) : [schema];
}

/** An object of settings, and the key that it stands under. The top level has no name. */
export interface Level {
  name?: string;
  schema: Schema;
}

/**
 * What an unknown key may have been meant as: no text when nothing is near, and `meant` when only
 * its name is amiss. `levels` go from the top to the key's own.
 */
export function adviceOn(typed: string, levels: Level[]): { text: string; meant?: string } {
  const own = levels.at(-1);
  const nearest = nearestKey(typed, keysOf(own?.schema) ?? []);

  // The manual writes a nested key as `web.allowHosts`.
  const lastPart = typed.slice(typed.lastIndexOf('.') + 1);
  const around = [...levels.slice(0, -1).toReversed(), ...levelsInside(own?.schema)];
  const home = around.find(({ schema }) => knownKey(lastPart, keysOf(schema) ?? []));

  const advice = [
    home && `It belongs ${describeLevel(home)}.`,
    nearest && `${home ? 'Or did' : 'Did'} you mean ${quoteKey(nearest)}?`,
  ];
  return { text: advice.filter(Boolean).join(' '), meant: home ? undefined : nearest };
}

/** The items of lists other than `agents` are left out, since their keys are everyday words. */
function levelsInside(schema: Schema | undefined): Level[] {
  return (keysOf(schema) ?? []).flatMap((name) => {
    const value = schemaAt(schema, name);
    const inner = name === 'agents' ? schemaAt(value, 0) : value;
    return inner && keysOf(inner) ? [{ name, schema: inner }, ...levelsInside(inner)] : [];
  });
}

function describeLevel({ name }: Level): string {
  if (name === 'agents') return 'in a project\'s entry, under "agents"';
  return name ? `inside ${quoteKey(name)}` : 'at the top level';
}
