import { existsSync, globSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { createProject } from '../../sandbox/support.ts';
import { serveRegistry } from '../../support/registry.ts';
import { writeFile } from '../../support/shop.ts';

const FILES = {
  'package.json': JSON.stringify({ dependencies: { double: '1.0.0' } }),
  'price.js': "exports.pair = (n) => require('double')(n) + 1;\n",
  'price.test.js': `const assert = require('node:assert');
require('node:test')('a pair costs double', () => assert.equal(require('./price.js').pair(2), 4));`,
};
const MEND = writeFile('price.js', FILES['price.js'].replace(' + 1', ''));
const run = (command) => callTool('run_bash', { command });

async function setUp(options = {}) {
  const env = { npm_config_registry: await serveRegistry() };
  const made = await createProject({ files: FILES, env, ...options });
  const { jeeves } = made;
  return {
    ...made,
    card: () => jeeves.replies.findLast(({ card }) => /^fix-\d+-\d+$/.test(card ?? '')).text,
    fix: (...steps) => (
      jeeves.gemini.script(...steps),
      jeeves.say('/fix app a pair costs too much')
    ),
    copies: (path) => globSync(`state/sandboxes/app/**/${path}`, { cwd: jeeves.workDir }),
  };
}

describe('the first fix', () => {
  it('sets the sandbox up by code after one approval, and later fixes share it', async () => {
    const { jeeves, project, checkout, card, fix, copies } = await setUp();
    const asked = (await fix(MEND, 'Mend the price')).at(-1).text;
    expect(asked).toContain('Download the npm packages in package.json into the sandbox of app');
    expect(asked.length).toBeLessThan(200);
    expect(jeeves.gemini.requests).toEqual([]);

    await jeeves.restart();
    await jeeves.tap('Approve');
    expect(card()).toMatch(/: proven\n/);
    expect(project().commands).toEqual({ test: 'node --test' });
    expect(jeeves.gemini.requests).toHaveLength(2);
    expect(existsSync(join(checkout, 'node_modules'))).toBe(false);

    // What a model does to its dependencies reaches neither its judge nor another fix.
    await fix(run('echo "throw 1" >node_modules/double/index.js'), MEND, 'Mend it again');
    expect(card()).toMatch(/Fix 2.*: proven\n/);
    expect(copies('node_modules/double/index.js')).toEqual([expect.stringContaining('/images/')]);

    jeeves.gemini.script(run('node -p "require(\'./price.js\').pair(4)"'), 'No.', 'No.');
    await jeeves.say('/revise 1 is it right?');
    expect(jeeves.gemini.requests.at(-2).results.at(-1).result.stdout).toBe('8\n');
  });

  it('goes on without dependencies when that is denied, and says so', async () => {
    const { jeeves, project, card, fix, copies } = await setUp();
    await fix(MEND, 'Mend the price');
    await jeeves.tap('Deny');
    expect(card()).toMatch(/: not proven\n.*installing them was not approved/s);
    expect(project().bridgeProvisioning).toBeUndefined();
    expect(copies('node_modules')).toEqual([]);
  });

  describe('whose tests need what no manifest names', () => {
    const options = {
      files: { 'price.sh': 'exit 1\n' },
      entry: { commands: { test: 'check-prices' } },
    };
    const mend = [writeFile('price.sh', 'true\n'), 'Mend the price'];

    it('asks the model, and keeps only what makes the test command run', async () => {
      const { jeeves, project, card, fix } = await setUp(options);
      const program = '~/.local/bin/check-prices';
      const setupCommands = [
        `mkdir -p ~/.local/bin; echo sh price.sh >${program}; chmod +x ${program}`,
      ];
      const proposals = [{ setupCommands: ['true'] }, { setupCommands }];
      await fix(...proposals.map((one) => callTool('provision', one)), 'It is there.', ...mend);
      expect(jeeves.gemini.requests[0].historyText).toContain('check-prices: not found');

      await jeeves.tap('Approve');
      expect(project().bridgeProvisioning).toBeUndefined();
      await jeeves.tap('Approve');
      expect(project().bridgeProvisioning).toMatchObject({ setupCommands });
      expect(card()).toMatch(/: proven\n/);
    });

    it('names what is missing, and asks the model only once', async () => {
      const { jeeves, card, fix } = await setUp(options);
      await fix('I cannot tell.', ...mend);
      await fix(...mend);
      expect(card()).toMatch(/Fix 2.*: not proven\n.*not fully set up.*prices: not found/s);
      expect(jeeves.gemini.requests).toHaveLength(5);
    });
  });

  it('proves a fix by the first test that a project gets', async () => {
    const files = { 'package.json': '{}', 'price.js': 'exports.pair = (n) => n * 2 + 1;\n' };
    const { card, fix } = await setUp({ files });
    const code = writeFile('price.js', 'exports.pair = (n) => n * 2;\n');
    await fix(code, writeFile('price.test.js', FILES['price.test.js']), 'Mend the price');
    expect(card()).toMatch(/: proven\n.*a pair costs double/s);
  });
});
