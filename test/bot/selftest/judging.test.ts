import { describe, expect, it } from 'vitest';
import { coverageGates } from '../../../bot/selftest/coverage.ts';
import { expectNoText, expectShape, expectText } from '../../../bot/selftest/expect.ts';
import { Suite, Unavailable } from '../../../bot/selftest/suite.ts';

async function resultOf(work) {
  const messages = [];
  const suite = new Suite({ name: 'demo', folder: '' }, {}, (message) => messages.push(message));
  await suite.check('a check', () => work(suite));
  return messages[0].result;
}

describe('a check', () => {
  it('passes by returning, and names only the stand-ins that it used', async () => {
    let requests = 0;
    const result = await resultOf((suite) => {
      suite.addStandIn('model', () => requests);
      suite.addStandIn('GitHub', () => 0);
      requests++;
      return 'seen';
    });

    expect(result).toMatchObject({ status: 'pass', detail: 'seen', standIns: ['model'] });
  });

  it('fails by throwing, with the cause and a remedy', async () => {
    expect(await resultOf(() => expectShape([], ['a line']))).toMatchObject({
      status: 'fail',
      detail: expect.stringContaining('a line'),
      remedy: expect.stringContaining('--suite demo'),
    });
  });

  it('is unavailable, and no pass, when something is missing', async () => {
    const result = await resultOf(() => Promise.reject(new Unavailable('No kettle.', 'Buy one.')));

    expect(result).toMatchObject({
      status: 'unavailable',
      detail: 'No kettle.',
      remedy: 'Buy one.',
    });
  });
});

describe('the assertions', () => {
  it.each([
    ['an empty answer', {}, { logs: [{ lines: ['x'] }] }],
    ['an empty list', { lines: [] }, { lines: ['x'] }],
    ['a padded list', ['x', 'y'], ['x']],
    ['anything where nothing is wanted', ['x'], []],
    ['no answer at all', undefined, {}],
    ['a number as text', { count: '4' }, { count: 4 }],
    ['a missing field for a pattern', {}, { text: /undefined|/ }],
  ])('refuse %s', (_name, actual, wanted) => {
    expect(() => expectShape(actual, wanted)).toThrow(/Expected/);
  });

  it('accept more fields than were asked for', () => {
    expect(() =>
      expectShape({ a: [{ b: 'text', c: 1 }], d: 2 }, { a: [{ b: /ex/ }] }),
    ).not.toThrow();
  });

  it('want every part of a text, and none that is unwanted', () => {
    expect(() => expectText('tea', 'tea', /milk/)).toThrow(/milk/);
    expect(() => expectNoText('tea', /ea/)).toThrow(/tea/);
  });
});

describe('a coverage gate', () => {
  const surface = {
    tool: ['read', 'run'],
    'slash command': ['/a'],
    'CLI command': ['b'],
    export: ['C'],
  };
  const ran = (covers) => ({ status: 'pass', covers });
  const gates = (results, known = surface, everySuiteRan = true) =>
    coverageGates(known, results, { everySuiteRan });

  it('is green when every name was exercised', () => {
    expect(gates([ran(surface)]).map(({ status }) => status)).toEqual(Array(4).fill('pass'));
  });

  it.each(Object.keys(surface))('turns red for a new %s, and names it', (kind) => {
    const grown = { ...surface, [kind]: [...surface[kind], 'newcomer'] };

    expect(gates([ran(surface)], grown).filter(({ status }) => status !== 'pass')).toMatchObject([
      {
        name: `every ${kind} is exercised`,
        status: 'fail',
        detail: 'No check exercised: newcomer.',
      },
    ]);
  });

  it('is unavailable for what only an unavailable check would exercise', () => {
    const missing = { status: 'unavailable', remedy: 'Install it.', covers: { tool: ['run'] } };

    expect(gates([ran({ tool: ['read'] }), missing])[0]).toMatchObject({
      status: 'unavailable',
      remedy: 'Install it.',
    });
    expect(gates([missing])[0]).toMatchObject({
      status: 'fail',
      detail: 'No check exercised: read.',
    });
  });

  it('is never green on an empty list, or on part of the suites', () => {
    expect(gates([ran(surface)], {})[0].status).toBe('fail');
    expect(gates([ran(surface)], surface, false)[0].status).toBe('unavailable');
  });
});
