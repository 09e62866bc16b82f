// The checks' own assertions. Each failure shows what came instead.
import { inspect, isDeepStrictEqual } from 'node:util';
import { clipMiddle } from '../../habitat/internal.ts';

/** The text holds every one of these. */
export function expectText(text: string, ...wanted: (string | RegExp)[]): void {
  const missing = wanted.find((part) => !holds(text, part));
  if (missing !== undefined) throw new Error(`Expected ${show(missing)} in:\n${show(text)}`);
}

export function expectNoText(text: string, unwanted: string | RegExp): void {
  if (holds(text, unwanted)) throw new Error(`Did not expect ${show(unwanted)} in:\n${show(text)}`);
}

/**
 * An object has at least the wanted fields, and a string matches a wanted pattern. A list has
 * exactly the wanted items, so that neither an empty one nor a padded one passes.
 */
export function expectShape(actual: unknown, wanted: unknown): void {
  if (!fits(actual, wanted)) throw new Error(`Expected ${show(wanted)}\nbut got ${show(actual)}`);
}

export function expectNone(complaint: string, faults: string[]): void {
  if (faults.length > 0) throw new Error(`${complaint}:\n${[...new Set(faults)].join('\n')}`);
}

/** The complaint lists the items that fail the test. */
export function expectEach(
  complaint: string,
  items: string[],
  test: (item: string) => unknown,
): void {
  expectNone(
    complaint,
    items.filter((item) => !test(item)),
  );
}

function fits(actual: unknown, wanted: unknown): boolean {
  if (wanted instanceof RegExp) return typeof actual === 'string' && wanted.test(actual);
  if (typeof wanted !== 'object' || wanted === null) return isDeepStrictEqual(actual, wanted);
  if (typeof actual !== 'object' || actual === null) return false;
  if (Array.isArray(wanted) && !(Array.isArray(actual) && actual.length === wanted.length)) {
    return false;
  }
  return Object.entries(wanted).every(([key, part]) => fits(Reflect.get(actual, key), part));
}

function holds(text: string, part: string | RegExp): boolean {
  return typeof part === 'string' ? text.includes(part) : part.test(text);
}

function show(value: unknown): string {
  const isLong = typeof value === 'string' && value.includes('\n');
  return clipMiddle(isLong ? value : inspect(value, { depth: 6 }), 1400);
}
