import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { parse } from 'jsonc-parser';
import { describe, expect, it } from 'vitest';
import { PACKAGE_ROOT } from '../../../habitat/core/base/paths.ts';
import { runProcess } from '../../../habitat/core/base/processes.ts';
import { ConfigFile } from '../../../habitat/core/workspace/config-file.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { SAVED_FORMS } from '../../support/saved-forms.ts';
import { configSchema } from '../../support/config.ts';

const BY_HAND = `// My butler
{
    "name": "Café", /* shown nowhere */
    "theirs": { "kept": [1, 2.50, 1e3] },
    "agents": [
        // The one that pays the bills
        { "id": "api", "projectPath": "~/api", "note": "mine" }, // keep
    ],
}
`;

function open(content?: string | Buffer) {
  const folder = temporaryFolder(content === undefined ? {} : { 'config.json': content });
  const path = join(folder, 'config.json');
  const config = new ConfigFile(path, join(folder, 'lock'), configSchema);
  const edit = (keys, value) => config.update(() => [{ path: keys, value }]);
  return { config, path, folder, edit, text: () => readFileSync(path, 'utf8') };
}

describe('reading config.json', () => {
  it.each(SAVED_FORMS)('takes comments, trailing commas, unknown keys and %s', (_name, save) => {
    expect(open(save(BY_HAND)).config.current()).toMatchObject({
      name: 'Café',
      agents: [{ id: 'api', name: 'api', projectPath: '~/api' }],
    });
  });

  it.each([
    [undefined],
    [''],
    [' \n'],
    ['{}'],
    ['{"agents": null, "name": null}'],
    ['// nothing yet\n'],
  ])('takes %j for no settings, and can add to it', (content) => {
    const { config, edit } = open(content);
    expect(config.current().agents).toEqual([]);

    edit(['agents', -1], { id: 'a', projectPath: '/a' });
    expect(config.current().agents).toHaveLength(1);
  });

  it('picks up an edit by hand', () => {
    const { config, path } = open('{"name": "one"}');
    expect(config.current()).toBe(config.current());

    writeFileSync(path, '{"name": "three"}');
    expect(config.current().name).toBe('three');
  });

  it.each([
    ['{\n"name": "a"\n"agents": []}', /line 3: comma expected/],
    ["{\n'name': 'a'}", /line 2: .*double quotes/],
    ['{\n“name”: “a”}', /line 2: .*double quotes/],
    ['{"agents": [\n{"id": "a"}]}', /line 2: agents.0.projectPath/],
    ['{"agents": [\n\n{"id": "../a", "projectPath": "/a"}]}', /line 3: agents.0.id/],
    ['{"agents": [{"id":"a","projectPath":"/a"},\n{"id":"A","projectPath":"/b"}]}', /line 2: two/],
    ['{"agents": [],\n"agents": []}', /line 2: "agents" is given twice/],
    ['{\n"timezone": "Mars/Olympus"}', /line 2: timezone/],
    ['[]', /line 1: the whole file/],
    ['['.repeat(100_000), /line 1/],
  ])('names the line and cause of fault %#, and never writes over it', (content, message) => {
    const { config, edit, text } = open(content);

    expect(() => config.current()).toThrow(message);
    expect(() => edit(['name'], 'b')).toThrow(message);
    expect(text()).toBe(content);
  });

  it('keeps the last good settings while the file is broken', () => {
    const { config, path } = open('{"name": "good"}');
    config.current();

    writeFileSync(path, '{"name": ');
    expect(config.current().name).toBe('good');
    expect(config.problem()?.code).toBe('CONFIG_INVALID');

    writeFileSync(path, '{"name": "mended"}');
    expect([config.current().name, config.problem()]).toEqual(['mended', undefined]);
  });
});

describe('saving config.json', () => {
  it.each(SAVED_FORMS)('changes only the value in a file with %s', (_name, save) => {
    const { edit, path } = open(save(BY_HAND));
    edit(['agents', 0, 'projectPath'], '/srv/api');

    expect(readFileSync(path)).toEqual(save(BY_HAND.replace('~/api', '/srv/api')));
  });

  it('indents a new project as its neighbours are, and leaves a comment with its line', () => {
    const { edit, text } = open(BY_HAND);
    edit(['agents', -1], { id: 'web', projectPath: '/web' });

    expect(text()).toContain(
      '"note": "mine" }, // keep\n' +
        '        {\n            "id": "web",\n            "projectPath": "/web"\n        },\n    ],',
    );
  });

  it('refuses a change that would break the file', () => {
    const { edit, text } = open(BY_HAND);
    expect(() => edit(['agents', 0, 'secrets'], 'not a list')).toThrow(/was not saved/);
    expect(text()).toBe(BY_HAND);
  });

  it('loses no change when several processes save at once', async () => {
    const { config, path, folder } = open(BY_HAND);
    const script = `
      import { configSchema } from './test/support/config.ts';
      import { ConfigFile } from './habitat/core/workspace/config-file.ts';
      const [path, lock, name] = process.argv.slice(1);
      for (let n = 0; n < 15; n++) {
        const value = { id: name + n, projectPath: '/p' };
        new ConfigFile(path, lock, configSchema).update(() => [{ path: ['agents', -1], value }]);
      }`;
    const save = (name) =>
      runProcess(process.execPath, ['-e', script, path, join(folder, 'lock'), name], {
        env: {},
        cwd: PACKAGE_ROOT,
      });

    const results = await Promise.all(['a', 'b', 'c'].map(save));
    expect(results.map(({ exitCode }) => exitCode)).toEqual([0, 0, 0]);
    expect(config.current().agents).toHaveLength(46);
  });

  it('keeps every other value and comment, for any layout and any run of edits', async () => {
    const { config, path, text } = open('');
    const gap = fc.constantFrom(
      '',
      ' ',
      '\n',
      '\n\t',
      ' /* #, */ ',
      ' // #, "x"\n',
      '\n  // #\n  ',
    );
    const layout = fc.record({
      gaps: fc.array(gap, { minLength: 60, maxLength: 60 }),
      projects: fc.nat(3),
      trailing: fc.boolean(),
    });
    const step = fc.record({
      kind: fc.constantFrom('add', 'remove', 'set', 'unset'),
      at: fc.nat(5),
      key: fc.constantFrom('statusFile', 'gitRemote', 'name'),
      value: fc.string({ minLength: 1, unit: 'grapheme' }),
    });

    await fc.assert(
      fc.property(layout, fc.array(step, { minLength: 1, maxLength: 5 }), (style, steps) => {
        const before = layOut(style);
        writeFileSync(path, before);
        const expected = parse(before);

        for (const [serial, change] of steps.entries()) {
          const edits = applyToModel(expected, change, serial);
          config.update(() => edits);
        }

        const errors = [];
        expect(parse(text(), errors, { allowTrailingComma: true })).toEqual(expected);
        expect(errors).toEqual([]);
        for (const comment of before.match(/<\d+>/g) ?? []) expect(text()).toContain(comment);
      }),
      { numRuns: 150 },
    );
  });
});

/** A config with the given spaces and numbered comments around every project and setting. */
function layOut({ gaps, projects, trailing }) {
  let used = 0;
  const gap = () => gaps[used++ % gaps.length].replace('#', `<${used}>`);
  const list = (items, next = gap) =>
    items.map((item) => next() + item + next()).join(',') +
    (trailing && items.length > 0 ? ',' : '') +
    next();
  // Comments inside a project go with it when it is removed, so they are not numbered.
  const innerGap = () => gaps[used++ % gaps.length];

  const agents = Array.from({ length: projects }, (_, n) => {
    const fields = [`"name": "P"`, `"id": "p${n}"`, `"projectPath": "/p"`, `"statusFile": "s"`];
    return `{${list(fields, innerGap)}}`;
  });
  return `${gap()}{${list(['"theirs": [1]', `"agents": [${list(agents)}]`])}}${gap()}`;
}

/** Makes the change in plain data, and returns the edits that should do the same to the file. */
function applyToModel({ agents }, { kind, at, key, value }, serial) {
  if (kind === 'add' || agents.length === 0) {
    const project = { id: `new${serial}`, projectPath: value };
    agents.push({ ...project });
    return [{ path: ['agents', -1], value: project }];
  }

  const index = at % agents.length;
  if (kind === 'remove') {
    agents.splice(index, 1);
    return [{ path: ['agents', index], value: undefined }];
  }
  if (kind === 'set') agents[index][key] = value;
  else delete agents[index][key];
  return [{ path: ['agents', index, key], value: agents[index][key] }];
}
