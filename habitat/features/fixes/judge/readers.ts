// Reads the results that the files in `reporters/` gathered in a sandbox.
import * as z from 'zod';
import { stripColours } from '../../../core/base/text.ts';
import { byId, settle, type Run, type TestEvent, type TestResult } from './results.ts';

const KEPT_ERROR = 4000;

const eventSchema = z.object({
  file: z.string(),
  name: z.string(),
  status: z.enum(['started', 'passed', 'failed', 'skipped', 'ended']),
  error: z.string(),
});

const goEventSchema = z.object({
  Action: z.string(),
  Package: z.string().default(''),
  Test: z.string().default(''),
  Output: z.string().default(''),
});

const GO_STATUSES: Record<string, TestEvent['status']> = {
  run: 'started',
  pass: 'passed',
  fail: 'failed',
  skip: 'skipped',
};

/** `collected` is what `collect.sh` printed. A runner's own reporter is preferred to other reports. */
export async function readResults(
  collected: string,
  stdout: string,
): Promise<Pick<Run, 'tests' | 'isSelfReported'>> {
  const files = collected.split('\n\x1e').map((part) => {
    const end = part.indexOf('\n');
    return { kind: part.slice(0, end).split('.').at(-1), text: part.slice(end + 1) };
  });
  const textsOf = (wanted: string): string[] =>
    files.flatMap(({ kind, text }) => (kind === wanted ? text : []));

  const heard = [
    ...textsOf('jsonl').flatMap((text) => settle(jsonLines(text, eventSchema))),
    ...textsOf('go').flatMap(readGo),
    ...textsOf('cargo').flatMap(readCargo),
  ];
  if (heard.length > 0) return { tests: byId(heard) };

  const written = (await Promise.all(textsOf('xml').map(readJUnit))).flat();
  return { tests: byId(written.length > 0 ? written : readTap(stdout)), isSelfReported: true };
}

/** A line that a crash cut short, or that something else printed, is passed over. */
function jsonLines<T>(text: string, schema: z.ZodType<T>): T[] {
  return text.split('\n').flatMap((line) => {
    try {
      return [schema.parse(JSON.parse(line))];
    } catch {
      return [];
    }
  });
}

function readGo(text: string): TestResult[] {
  const lines = jsonLines(text, goEventSchema);
  const built = lines.flatMap(({ Action, Output }) => (Action === 'build-output' ? Output : []));
  // Before Go 1.24, a build's errors are plain lines among the events.
  const plain = text.split('\n').filter((line) => line && !line.startsWith('{'));
  const buildErrors = built.join('') + plain.join('\n');

  const printed = new Map<string, string>();
  const failing = new Set<string>();
  const events = lines.flatMap(({ Action, Package: file, Test: name, Output }): TestEvent[] => {
    const key = `${file} ${name}`;
    const soFar = printed.get(key) ?? '';
    if (soFar.length < KEPT_ERROR) printed.set(key, soFar + Output);

    const status = GO_STATUSES[Action];
    if (!status || (!name && (status !== 'failed' || failing.has(file)))) return [];
    if (status !== 'failed') return [{ file, name, status }];
    failing.add(file);
    return [{ file, name, status, error: name ? soFar : buildErrors + soFar }];
  });
  const unbuilt = plain.flatMap((line) => /^FAIL\s+(\S+) \[\w+ failed\]/.exec(line)?.[1] ?? []);
  const failures = unbuilt
    .filter((file) => !failing.has(file))
    .map((file): TestEvent => ({ file, name: '', status: 'failed', error: buildErrors }));
  return settle([...events, ...failures]);
}

function readCargo(text: string): TestResult[] {
  const targets = stripColours(text).split(/^ +(?=Running |Doc-tests )/m);
  return targets.slice(1).flatMap((part) => {
    const [, path, crate] = /^Running (?:unittests )?(\S+) \(.*\/(\w+)-\w+\)/.exec(part) ?? [];
    const file = path ? `${crate}/${path}` : part.slice(0, part.indexOf('\n'));
    const errors = new Map(
      part
        .matchAll(/^---- (.+) stdout ----\n([^]*?)(?=^---- |^failures:)/gm)
        .map(([, name, error]) => [name, error]),
    );
    const tests = part.matchAll(/^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)/gm);
    const results = [...tests].map(([, name = '', word]): TestResult => {
      const status = word === 'ok' ? 'passed' : word === 'FAILED' ? 'failed' : 'skipped';
      return { file, name, status, error: errors.get(name)?.slice(0, KEPT_ERROR) };
    });
    // A target with a harness of its own prints neither line.
    const wasCutShort = /^running \d+ tests?$/m.test(part) && !/^test result: /m.test(part);
    const crash: TestResult = { file, name: '', status: 'failed', error: part.slice(-KEPT_ERROR) };
    return wasCutShort ? [...results, crash] : results;
  });
}

async function readJUnit(xml: string): Promise<TestResult[]> {
  const { DOMParser } = await import('linkedom');
  const cases = new DOMParser().parseFromString(xml, 'text/xml').querySelectorAll('testcase');
  return [...cases].map((test): TestResult => {
    const failure = test.querySelector('failure, error');
    const error = failure && `${failure.getAttribute('message') ?? ''}\n${failure.textContent}`;
    return {
      file: test.getAttribute('classname') ?? '',
      name: test.getAttribute('name') ?? '',
      status: failure ? 'failed' : test.querySelector('skipped') ? 'skipped' : 'passed',
      error: error?.slice(0, KEPT_ERROR),
    };
  });
}

/** Without a plan or a version, a line that starts with "ok" is only a line. */
function readTap(stdout: string): TestResult[] {
  const text = stripColours(stdout);
  if (!/^(TAP version \d+|1\.\.\d+)/m.test(text)) return [];

  const points = text.split(/^ *(?=(?:not )?ok\b)/m).filter((part) => /^(not )?ok\b/.test(part));
  return points.map((part): TestResult => {
    const [line = '', ...details] = part.split('\n');
    const [title = '', directive = ''] = line.split(/(?<!\\)#/);
    const name = title.replace(/^(not )?ok\s*\d*\s*-?/, '').trim() || 'unnamed';
    if (/^\s*(skip|todo)/i.test(directive)) return { file: '', name, status: 'skipped' };
    if (line.startsWith('ok')) return { file: '', name, status: 'passed' };
    return { file: '', name, status: 'failed', error: details.join('\n').slice(0, KEPT_ERROR) };
  });
}
