import { describe, expect, it } from 'vitest';
import { summarize, summaryLines } from '../../../habitat/features/ci/lines.ts';
import { parseVerification } from '../../../habitat/features/ci/records.ts';
import { judge } from '../../../habitat/features/ci/verdict.ts';

const HEAD = 'abcdef1234567890abcdef1234567890abcdef12';
const FIX = '1234567abcdef1234567890abcdef1234567890a';
const TASKS = [{ id: 3, branch: 'jeeves/fix-3', commit: FIX }];

const fields = { commit: 'abcdef1', check_name: 'ci/test', status: 'failure' };
const line = (changes = {}) => JSON.stringify({ ...fields, ...changes });
const verdictOn = (...changes) =>
  judge(parseVerification(changes.map(line).join('\n')).records, HEAD, TASKS);

describe('a verification file', () => {
  it.each([
    ['padding and a BOM', `\n\ufeff  ${line()}  \n\n`],
    ['comments', `# from CI\n// nightly\n${line()}`],
    ['capitals', line({ commit: 'ABCDEF1', status: ' Failure ' })],
    ['camel case', line().replace('check_name', 'checkName')],
    ['a trailing comma', `${line().replace('}', ',}')},`],
    ['an object spread over lines', JSON.stringify(fields, null, 2)],
    ['an array', `[\n${line()}\n]`],
    ['an indented array', JSON.stringify([fields], null, 2)],
    ['a conclusion', line({ status: 'completed', conclusion: 'timed_out' })],
    ['an empty task', line({ task_id: '', branch: null })],
  ])('is read with %s', (_name, text) => {
    const { records, badLines } = parseVerification(text);

    expect(badLines).toEqual([]);
    expect(records).toMatchObject([
      { commit: 'abcdef1', checkName: 'ci/test', outcome: 'failed', taskId: undefined },
    ]);
  });

  it('gives both records when a line end is missing', () => {
    const { records } = parseVerification(line() + line({ status: 'passed' }));

    expect(records.map(({ outcome }) => outcome)).toEqual(['failed', 'passed']);
  });

  it.each([
    ['{"commit": "abc', 'not valid JSON'],
    ['['.repeat(50_000), 'not valid JSON'],
    ['42', 'not a JSON object'],
    [line({ commit: undefined }), 'no "commit"'],
    [line({ commit: 'HEAD' }), 'not a commit id'],
    [line({ check_name: {} }), 'no "check_name"'],
    [line({ status: 'constructor' }), 'not a status'],
    [line({ next_action: 'x'.repeat(70_000) }), 'longer than 64 KB'],
  ])('names a bad line, and reads on (%#)', (bad, problem) => {
    const text = [JSON.stringify(fields, null, 2), bad, line()].join('\n');
    const { records, badLines } = parseVerification(text);

    expect(badLines).toMatchObject([{ line: 6, problem: expect.stringContaining(problem) }]);
    expect(records.map((record) => record.line)).toEqual([1, 7]);
  });
});

describe('the verdict', () => {
  it.each([
    'failure',
    'failed',
    'error',
    'fail',
    'timed_out',
    'TimedOut',
    'Still Failing',
    'UNSTABLE',
    'infrastructure_fail',
    'INTERNAL_ERROR',
  ])('blocks on %s', (status) => {
    expect(verdictOn({ status }).head.blockers).toHaveLength(1);
  });

  it.each(['success', 'passed', 'pass', 'SUCCESSFUL', 'Succeeded'])(
    'clears on a later %s, and keeps the history',
    (status) => {
      const { head } = verdictOn({}, { status, commit: HEAD });

      expect(head).toMatchObject({ blockers: [], passed: [{ line: 2 }], cleared: [{ line: 1 }] });
    },
  );

  it.each([
    ['a warning', { status: 'warning' }],
    ['a run under way', { status: 'pending' }],
    ['a pass of another check', { status: 'success', check_name: 'lint' }],
    ['a pass on another commit', { status: 'success', commit: 'abcdef9' }],
    ['a pass of an unknown task', { status: 'success', task_id: 99 }],
  ])('stays blocked after %s', (_name, later) => {
    expect(verdictOn({}, later).head.blockers).toMatchObject([{ line: 1 }]);
  });

  it("leaves a fix's card without a pass while one of its records is unread", () => {
    const { records } = parseVerification(line({ commit: FIX, status: 'success' }));
    const gaps = [{ reason: 'Line 2 was skipped.', commit: FIX.slice(0, 7) }];
    const { head, tasks } = judge(records, HEAD, TASKS, gaps);

    expect(summaryLines('CI', summarize(tasks[0]))).toEqual([
      expect.stringContaining('no verdict'),
      '- Line 2 was skipped.',
    ]);
    expect(head.unread).toEqual([]);
  });

  it('blocks again when a check fails after it passed', () => {
    expect(verdictOn({ status: 'success' }, {}).head.blockers).toMatchObject([{ line: 2 }]);
  });

  it.each(['warning', 'neutral'])('shows %s without blocking', (status) => {
    expect(verdictOn({ status }).head).toMatchObject({ blockers: [], warnings: [{ status }] });
  });

  it.each([
    [{ task_id: 3, branch: 'jeeves/fix-3' }],
    [{ task_id: '#3', branch: 'refs/heads/jeeves/fix-3' }],
    [{ branch: '7/merge' }],
  ])('blocks a task, and not HEAD, on %j', (changes) => {
    const { head, tasks } = verdictOn({ commit: 1234567, ...changes });

    expect(tasks).toMatchObject([{ taskId: 3, blockers: [{ line: 1 }] }]);
    expect(head.blockers).toEqual([]);
  });

  it.each([
    ['unknownTasks', { task_id: 99 }],
    ['stale', { commit: 'fffffff' }],
    ['stale', { task_id: 3, commit: 'fffffff' }],
    ['stale', { task_id: 3, commit: FIX, branch: 'other' }],
  ])('lists under %s, and never blocks on, %j', (list, changes) => {
    const verdict = verdictOn(changes);

    expect(verdict[list]).toHaveLength(1);
    expect([verdict.head, ...verdict.tasks].flatMap(({ blockers }) => blockers)).toEqual([]);
  });
});
