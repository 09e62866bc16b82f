import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { serveRegistry } from '../../support/registry.ts';
import { createProject, processesWith } from '../../sandbox/support.ts';

const APP = { agentId: 'app' };
const relay = ({ results }) => JSON.stringify(results.at(-1).result);

describe('a sub-agent', () => {
  it("runs a project's tests once a diagnosis has installed its dependencies, and mends them", async () => {
    const { jeeves, project, checkout } = await createProject({
      env: { npm_config_registry: await serveRegistry() },
      files: {
        'package.json': JSON.stringify({
          scripts: { test: 'node --test' },
          dependencies: { double: '1.0.0' },
        }),
        'price.js': "exports.pair = (n) => require('double')(n) + 1;\r\n// End\r\n",
        'price.test.js': "require('node:assert').equal(require('./price.js').pair(2), 4);",
      },
    });
    const proposal = {
      setupCommands: ['npm install --no-audit --no-update-notifier'],
      checks: ['node -e "require(\'double\')"'],
    };
    jeeves.gemini.script(
      callTool('bridge_diagnose', APP),
      callTool('provision', proposal),
      'Installed.',
      'Ready.',
    );

    expect(await jeeves.ask('set up app')).toContain('npm install');
    expect(jeeves.gemini.requests[1].historyText).toContain('"double":"1.0.0"');
    expect(project().bridgeProvisioning).toBeUndefined();
    await jeeves.restart();
    await jeeves.tap('Approve');
    expect(project().bridgeProvisioning).toEqual({
      setupCommands: proposal.setupCommands,
      analyzedAt: expect.any(String),
    });

    const seen = [];
    const then =
      (answer) =>
      ({ results }) => (seen.push(results.at(-1).result), answer);
    const test = callTool('run_bash', { command: 'npm test' });
    jeeves.gemini.script(
      callTool('agent_ask', { ...APP, message: 'Make the tests pass.' }),
      test,
      then(callTool('sandbox_edit', { path: 'price.js', oldText: ' + 1;\n//', newText: ';\n//' })),
      then(test),
      then(callTool('sandbox_read', { path: 'price.js' })),
      then('They pass.'),
      ({ results }) => results.at(-1).result.response,
    );
    expect(await jeeves.ask('mend the tests of app')).toBe('They pass.');
    expect(seen).toMatchObject([
      { exitCode: 1, stdout: expect.stringContaining('5 == 4') },
      { edited: true, where: 'sandbox' },
      { exitCode: 0, stdout: expect.stringContaining('pass 1') },
      { where: 'sandbox', content: expect.not.stringContaining('+ 1') },
    ]);
    expect(jeeves.gemini.requests.at(-2).system).toContain('The live project and your sandbox');
    expect(readFileSync(join(checkout, 'price.js'), 'utf8')).toContain('+ 1');
    expect(existsSync(join(checkout, 'node_modules'))).toBe(false);
  });

  it('is refused an edit that is not clear, and can write in a new folder', async () => {
    const { jeeves } = await createProject({ files: { a: 'x x' } });
    const calls = [
      { name: 'sandbox_edit', args: { path: 'a', oldText: 'x', newText: 'y' } },
      { name: 'sandbox_write', args: { path: 'new/b', content: 'b' } },
    ];
    const errors = ({ results }) => results.map(({ result }) => result.error ?? 'ok').join(' ');
    jeeves.gemini.script({ calls }, errors);

    expect(await jeeves.ask('/ask app try')).toContain('INVALID_INPUT ok');
  });

  it("keeps a file's BOM and line ends, and leaves one that is not UTF-8 as it is", async () => {
    const files = {
      edited: '\ufeffa\r\nb\r\n',
      written: '\ufeffa\r\n',
      wide: Buffer.from('\ufeffa', 'utf16le'),
      latin: Buffer.from('a é', 'latin1'),
    };
    const { jeeves, output } = await createProject({ files });
    const edit = (path) => ({ name: 'sandbox_edit', args: { path, oldText: 'a', newText: 'c' } });
    const write = (path) => ({ name: 'sandbox_write', args: { path, content: 'c\n' } });
    const calls = [edit('edited'), write('written'), edit('wide'), edit('latin'), write('latin')];
    const errors = ({ results }) => results.map(({ result }) => result.error ?? 'ok').join(' ');
    jeeves.gemini.script({ calls }, errors);

    expect(await jeeves.ask('/ask app try')).toContain('ok ok ok INVALID_INPUT INVALID_INPUT');
    const hexOf = (path) => output(`od -An -tx1 ${path} | tr -d ' '`);
    expect(await Promise.all(Object.keys(files).map(hexOf))).toEqual([
      'efbbbf630d0a620d0a',
      'efbbbf630d0a',
      'fffe6300',
      '6120e9',
    ]);
  });
});

describe("a model's command in a sandbox", () => {
  it('ends with /stop', async () => {
    const { jeeves } = await createProject();
    const command = `sleep ${process.pid}.25`;
    jeeves.gemini.script(callTool('run_bash', { ...APP, command }));
    jeeves.send('wait');
    await expect.poll(() => processesWith(command)).not.toEqual([]);

    await jeeves.say('/stop');
    await expect.poll(() => processesWith(command)).toEqual([]);
  });
});

describe('bridge_diagnose', () => {
  const attempt = (n) => callTool('provision', { setupCommands: [`touch ${n}`], checks: ['ls 9'] });

  it('asks again for each repair, and saves the one that passes', async () => {
    const { jeeves, project } = await createProject();
    jeeves.gemini.script(
      callTool('bridge_diagnose', APP),
      attempt(1),
      attempt(9),
      'Mended.',
      relay,
    );
    await jeeves.ask('set up app');
    await jeeves.tap('Approve');
    expect(jeeves.gemini.requests.at(-1).results.at(-1).result.problem).toMatch(
      /"ls 9".*No such file/s,
    );

    expect((await jeeves.tap('Approve')).at(-1).text).toContain('"saved":true,"builds":2');
    expect(project().bridgeProvisioning.setupCommands).toEqual(['touch 9']);
  });

  it('gives up after three builds, and saves nothing', async () => {
    const { jeeves, project } = await createProject();
    jeeves.gemini.script(
      callTool('bridge_diagnose', APP),
      ...[1, 2, 3, 9].map(attempt),
      relay,
      relay,
    );
    await jeeves.ask('set up app');
    for (let taps = 0; taps < 3; taps++) await jeeves.tap('Approve');

    expect(jeeves.replies.at(-1).text).toMatch(/"saved":false,"builds":3.*NO_MORE_BUILDS/);
    expect(project().bridgeProvisioning).toBeUndefined();
  });

  it('builds and saves when the owner runs it directly, and tries it without secrets', async () => {
    const { jeeves, project } = await createProject({
      entry: { secrets: ['APP_KEY'] },
      env: { APP_KEY: 'app-key-value' },
    });
    const proposal = { setupCommands: ['touch 9'], checks: ['ls 9 && test -z "$APP_KEY"'] };
    jeeves.gemini.script(callTool('provision', proposal), 'Done.');

    expect(await jeeves.tool('bridge_diagnose', APP)).toMatchObject({ saved: true, builds: 1 });
    expect(project().bridgeProvisioning.setupCommands).toEqual(['touch 9']);
  });

  it('only proposes a new skill repository where nobody can approve it', async () => {
    const { jeeves } = await createProject();
    const skillRepos = [{ name: 'other', gitRepo: temporaryFolder() }];
    jeeves.gemini.script(
      callTool('provision', { skillRepos, checks: ['true'] }),
      'It needs a yes.',
    );
    expect(await jeeves.tool('bridge_diagnose', APP)).toMatchObject({
      saved: false,
      builds: 0,
      provisioning: { skillRepos },
    });
  });
});

describe('bridge_monitor', () => {
  it('asks a model only when a probe fails', async () => {
    const { jeeves, output } = await createProject();
    expect((await jeeves.tool('bridge_monitor', APP)).status).toBe('stopped');
    await output('true');
    expect((await jeeves.tool('bridge_monitor', APP)).status).toBe('healthy');
    expect(jeeves.gemini.requests).toEqual([]);

    await output('rm .git/HEAD');
    jeeves.gemini.script('The clone is damaged.');
    expect(await jeeves.tool('bridge_monitor', APP)).toMatchObject({
      status: 'degraded',
      reading: 'The clone is damaged.',
    });
    expect(jeeves.gemini.requests[0].historyText).toContain('not a git repository');
  });
});
