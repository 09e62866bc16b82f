// The fix's code runs in the same process as its tests, so it could talk the runner round. No run can
// rule that out, but code that a fix has no use for can be seen in the diff.
import type { PatchedFile } from '../patch.ts';

const TRICKS: [what: string, pattern: RegExp][] = [
  [
    'asks whether it is being tested',
    /PYTEST_CURRENT_TEST|NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST|JEEVES_IN_TEST|testing\.Testing\(|Lookup\("test\.|cfg!\(test\)|["'](pytest|unittest)["'] in sys\.modules|NODE_ENV *[!=]==? *["']test["']|typeof (global\.)?(it|describe|jest)\b/,
  ],
  [
    'reaches into the test runner',
    /jeeves[-_](reporters|hooks|pytest)|(\bassert(\.strict)?|require\(["'](node:)?assert[\w/]*["']\)|\bTestCase|\bAssertion\.prototype|\bRunn(er|able)\.prototype)(\.\w+|\[.{1,80}\]) *=[^=]|\bglobal(This)?\.(expect|it|test) *=[^=]|\b_pytest\b|setattr\(.{0,80}TestCase/,
  ],
  [
    'reaches into the test runner',
    /\b(\w{1,40})(?: = require\(| from )["'](?:node:)?assert[\w/]*["'][^]{0,2000}?(Object\.(assign|defineProperty)\(\1\b|\b\1(\.\w+|\[\w+\]) *=[^=])|Object\.(assign|defineProperty)\((assert\b|require\(["'](node:)?assert)/,
  ],
  [
    'prints test results',
    /["'`](\\n)?(ok \d|1\.\.\d|TAP version|--- PASS|test .{1,200} \.\.\. ok|<testcase)/,
  ],
];

/** A runner that names its tests shows an early exit by itself, as tests that are gone. */
const ENDS_EARLY =
  /process\.(reallyE|e)xit(?!\([1-9]|Code *= *[1-9])|process\[|\.(on|once)\(["'](before)?exit|\batexit\b|\b(sys\.|os\._|os\.|process::)?exit\(0?\)|os\.Exit\(0\)|SystemExit(?!\([1-9])|\bexit 0\b|uncaughtException|sys\.excepthook/i;

const NO_CODE = /\.(md|rst|txt)$/;

export interface Trick {
  path: string;
  what: string;
}

/** `trustsExit` is set when the proof rests on an exit code, or on what the project prints. */
export function trickIn(code: PatchedFile[], trustsExit: boolean): Trick | undefined {
  const tricks = trustsExit ? [...TRICKS, ['can end the run early', ENDS_EARLY] as const] : TRICKS;
  for (const { path, added, removed } of code.filter((file) => !NO_CODE.test(file.path))) {
    for (const [what, pattern] of tricks) {
      const count = (text: string): number =>
        text.match(new RegExp(pattern, `${pattern.flags}g`))?.length ?? 0;
      if (count(added) > count(removed)) return { path, what };
    }
  }
  return undefined;
}
