import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { ConfigFile } from '../../../habitat/core/workspace/config-file.ts';
import { keysOf, schemaAt } from '../../../habitat/core/workspace/config-keys.ts';
import { knownKey } from '../../../habitat/core/workspace/spelling.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { configSchema } from '../../support/config.ts';

function open(settings) {
  const content = typeof settings === 'string' ? settings : JSON.stringify(settings, null, 2);
  const folder = temporaryFolder({ 'config.json': content });
  const path = join(folder, 'config.json');
  const config = new ConfigFile(path, join(folder, 'lock'), configSchema);
  const edit = (keys, value) => config.update(() => [{ path: keys, value }]);
  return { config, edit, saved: () => JSON.parse(readFileSync(path, 'utf8')) };
}
const remarksOf = (config) => config.unread().map(({ text }) => text);
const project = (fields) => ({ agents: [{ id: 'api', projectPath: '/api', ...fields }] });

describe('a key in another spelling', () => {
  it.each([
    ['lower case', (key) => key.toLowerCase()],
    ['capitals', (key) => key.toUpperCase()],
    ['snake case', (key) => key.replace(/[A-Z]/g, '_$&').toLowerCase()],
    ['kebab case', (key) => key.replace(/[A-Z]/g, '-$&').toLowerCase()],
  ])('counts at every depth in %s, while the names in maps stay', (_name, spell) => {
    const settings = (k) => ({
      [k('dailyBudget')]: 2,
      [k('web')]: { [k('allowHosts')]: ['a.example'] },
      [k('prices')]: { 'My/Model': { [k('input')]: 1, [k('output')]: 2, [k('cacheRead')]: 3 } },
      [k('mcpServers')]: {
        My_Server: { [k('command')]: 'x', [k('env')]: { Api_Key: 'k', URL: 'u' } },
      },
      [k('agents')]: [
        {
          [k('id')]: 'api',
          [k('projectPath')]: '/api',
          [k('healthUrl')]: 'https://a.example/up',
          [k('commands')]: { Test: 'a', test: 'b', Watch: 'c' },
          [k('logPatterns')]: [{ [k('pattern')]: '*.log', [k('format')]: 'jsonl' }],
          [k('bridgeProvisioning')]: {
            [k('skillRepos')]: [{ [k('name')]: 'n', [k('gitRepo')]: 'a/b' }],
          },
        },
      ],
    });
    const { config } = open(settings(spell));

    expect(config.current()).toMatchObject(settings((key) => key));
    expect(config.unread()).toEqual([]);
  });

  it('can mean only one key, anywhere in the schema', () => {
    const visit = (schema) => {
      const keys = keysOf(schema) ?? [];
      for (const key of keys) expect(knownKey(key, keys)).toBe(key);
      const inner = [...keys, 0, 'a name'].flatMap((key) => schemaAt(schema, key) ?? []);
      return inner.reduce((count, one) => count + visit(one), keys.length);
    };
    expect(visit(configSchema)).toBeGreaterThan(60);
  });

  it.each([
    [{ watch: false, Watch: true }, false, /"Watch" is ignored, since "watch" is given/],
    [{ Watch: true, watch: false }, false, /"Watch" is ignored, since "watch" is given/],
    [{ Watch: true, watch: true }, true, /^$/],
    [{ Watch: true, watch: null }, true, /^$/],
    [{ Watch: 'always' }, undefined, /line 6: "Watch" is ignored \(agents.0.watch: .*boolean/],
    [{ WATCH: true, Watch: 'always' }, true, /"Watch" is ignored/],
    [{ _watch: true }, undefined, /^$/],
  ])('gives way to the exact one, and to a right value: %j', (fields, watch, remark) => {
    const { config } = open(project(fields));

    expect(config.current().agents[0].watch).toBe(watch);
    expect(remarksOf(config).join()).toMatch(remark);
  });

  it.each([
    [{ timeZone: 'Mars/Olympus' }, 'timeZone'],
    [{ Agents: [{ id: 'no path' }] }, 'Agents'],
    [{ Agents: [...project().agents, ...project().agents] }, 'Agents'],
    ['{"Agents": [{"id": "a", "id": "b", "projectPath": "/a"}]}', 'Agents'],
    [project({ Remote: { URL: 'not a url' } }), 'Remote'],
    [project({ logCommands: [{ unit: 'api', Command: 'dmesg', Name: 'x' }] }), 'Command'],
  ])('never keeps a file shut that opened while it was ignored: %j', (settings, key) => {
    const { config } = open(settings);

    expect(config.problem()).toBeUndefined();
    expect(remarksOf(config).join()).toContain(`"${key}" is ignored`);
  });
});

describe('a key that has no effect', () => {
  it.each([
    [
      { dailyBudgt: 2 },
      'config.json, line 2: "dailyBudgt" is ignored. Did you mean "dailyBudget"?',
    ],
    [{ budget: 2 }, 'Did you mean "dailyBudget"?'],
    [project({ health_uri: 'x' }), 'Did you mean "healthUrl"?'],
    [project({ remote: { url: 'https://a.example', token: 'T' } }), 'Did you mean "tokenSecret"?'],
    [{ mcpServers: { a: { comand: 'x' } } }, 'Did you mean "command"?'],
    [{ Watch: true }, "It belongs in a project's entry"],
    [project({ dailyBudget: 2 }), 'It belongs at the top level'],
    [project({ aptPackages: [] }), 'It belongs inside "bridgeProvisioning"'],
    [{ 'web.allowHosts': [] }, 'It belongs inside "web"'],
  ])('is named, with what it may have meant: %j', (settings, advice) => {
    expect(remarksOf(open(settings).config)).toEqual([expect.stringContaining(advice)]);
  });

  it("is left alone when it is the owner's own", () => {
    const own = { $schema: 'x', '//': 'x', comment: 'x', note: 'x', description: 'x', version: 1 };

    expect(open({ ...own, ...project(own) }).config.unread()).toEqual([]);
  });
});

describe('an edit', () => {
  it.each([
    [{ Watch: true }, false, { Watch: false }],
    [{ Watch: 'always' }, true, { Watch: true }],
    [{ Watch: true, watch: true }, false, { watch: false }],
    [{ Watch: true, watch: null }, false, { Watch: false }],
    [{ Watch: true, watch: true, WATCH: true }, undefined, {}],
  ])("goes to the owner's spelling, and leaves no other: %j", (fields, value, expected) => {
    const { edit, saved } = open({ Agents: project(fields).agents });
    edit(['agents', 0, 'watch'], value);

    expect(saved()).toEqual({ Agents: project(expected).agents });
  });

  it('is refused where it would land inside something that is ignored', () => {
    const { edit } = open({ Agents: [{ id: 'a' }] });

    expect(() => edit(['agents', -1], project().agents[0])).toThrow(
      /"Agents" is ignored.*not saved/,
    );
  });
});
