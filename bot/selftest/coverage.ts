import { plural } from '../../habitat/internal.ts';
import { SURFACE_KINDS, verdict } from './results.ts';
import type { CheckResult, Outcome, Surface, SurfaceKind } from './results.ts';

const SUITE = 'coverage';
const PARTIAL_RUN: Outcome = {
  status: 'unavailable',
  detail: 'Only some of the suites ran.',
  remedy: 'Run without --suite.',
};

/** One gate for each kind of thing that the program has. It is red for one that no check exercised. */
export function coverageGates(
  surface: Surface,
  results: CheckResult[],
  { everySuiteRan }: { everySuiteRan: boolean },
): CheckResult[] {
  return SURFACE_KINDS.map((kind) => {
    const outcome = everySuiteRan ? judge(kind, surface[kind] ?? [], results) : PARTIAL_RUN;
    return verdict(SUITE, `every ${kind} is exercised`, outcome);
  });
}

function judge(kind: SurfaceKind, names: string[], results: CheckResult[]): Outcome {
  if (names.length === 0) {
    const detail = `The program's ${kind}s could not be listed.`;
    return { status: 'fail', detail, remedy: 'Mend what the catalog suite reports.' };
  }

  const coveredBy = (checks: CheckResult[], name: string): CheckResult | undefined =>
    checks.find(({ covers }) => covers[kind]?.includes(name));
  const ran = results.filter(({ status }) => status !== 'unavailable');
  const unexercised = names.filter((name) => !coveredBy(ran, name));

  const forgotten = unexercised.filter((name) => !coveredBy(results, name));
  if (forgotten.length > 0) {
    const remedy = 'Add a check for each to a suite in bot/selftest/suites/.';
    return { status: 'fail', detail: `No check exercised: ${forgotten.join(', ')}.`, remedy };
  }
  if (unexercised.length > 0) {
    const remedies = new Set(unexercised.map((name) => coveredBy(results, name)?.remedy));
    const detail = `These cannot be exercised here: ${unexercised.join(', ')}.`;
    return { status: 'unavailable', detail, remedy: [...remedies].join(' ') };
  }
  return { status: 'pass', detail: plural(names.length, kind) };
}
