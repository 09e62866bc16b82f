import { existsSync, globSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { DAY } from '../../../habitat/core/base/clock.ts';
import { git } from '../../support/git.ts';
import { FIXED_CART, MODEL_FIXES_CART, writeFile } from '../../support/shop.ts';
import { labelsOf, run, setUp, UNTESTED, upkeepOf } from './support.ts';

describe('a fix', () => {
  it('goes from red to green, and leaves the live checkout and the remote alone', async () => {
    const { shop, jeeves, card, task, fix } = await setUp();

    expect(await fix()).toContain(
      'Before: ❌ exit 1\nAfter: ✅ exit 0\n\n' +
        `Commit \`${task().change.commit.slice(0, 7)}\`: 1 file, +1 −1`,
    );
    expect(card().text).not.toContain('⚠️');
    expect(labelsOf(card())).toEqual(['Diff', 'Push', 'Discard']);
    expect(jeeves.gemini.requests[0].userText).toMatch(/without a coupon crash.*TypeError/s);
    expect((await jeeves.tap('Diff'))[0].text).toMatch(/^\+.*coupon\?\.amount/m);

    expect(git(shop.folder, 'status', '--porcelain')).toBe('');
    expect(shop.branches()).toEqual({ main: shop.head() });
  });

  it("is judged on its commit, and not on the model's word or what it left lying about", async () => {
    const { fix } = await setUp();

    const text = await fix(
      writeFile('logs/cart.js', FIXED_CART),
      writeFile('cart.js', "module.exports = require('./logs/cart.js');\n"),
      run('node test/cart.js && echo green'),
      ({ results }) => `All tests pass: ${results.at(-1).result.stdout}`,
    );
    expect(text).toContain('All tests pass: green');
    expect(text).toMatch(/shop: not proven.*After: ❌ exit 1/s);
  });

  it('says when it touched a test, a manifest or a workflow, or holds a secret', async () => {
    const { fix } = await setUp({
      project: { secrets: ['SHOP_KEY'] },
      env: { SHOP_KEY: 'a-live-key' },
    });

    const text = await fix(
      run(
        ': > test/cart.js; echo {} > package.json; mkdir -p .github/workflows; echo $SHOP_KEY > .github/workflows/ci.yml',
      ),
      'Make it pass',
      'It has to stay.',
    );
    expect(text).toContain('Test changed: `test/cart.js`');
    expect(text).toContain('Manifest added: `package.json`');
    expect(text).toContain('CI workflow added: `.github/workflows/ci.yml`');
    expect(text).toContain('`.github/workflows/ci.yml` adds a secret');
  });

  it('says when there is no test command', async () => {
    const { fix } = await setUp({ project: { commands: {} } });

    expect(await fix()).toContain('Nothing was tested: the project has no `test` command');
  });

  it('says when the tests were green all along', async () => {
    const { fix } = await setUp({ project: { commands: { test: 'true' } } });

    expect(await fix()).toContain('No test fails on the old code');
  });

  it('says when the memory cap ended the tests', async () => {
    const test = `node -e 'const kept = Buffer.alloc(600 << 20, 1); setTimeout(() => kept, 20e3)'`;
    const { fix } = await setUp({ project: { commands: { test }, sandboxMemory: '200MB' } });

    expect(await fix()).toContain("After: ❌ stopped at the sandbox's memory cap");
  });

  it('gets one nudge when the model only talks', async () => {
    const { jeeves, fix } = await setUp();

    expect(await fix('I would guard the coupon.', ...MODEL_FIXES_CART)).toContain('After: ✅');
    expect(jeeves.gemini.requests[1].userText).toContain('No file has changed');
  });

  it('offers nothing to push when the model only talks twice', async () => {
    const { card, fix } = await setUp();

    expect(await fix('Fixed!', 'Really fixed!')).toMatch(/nothing changed.*only talked/s);
    expect(labelsOf(card())).toEqual(['Try again', 'Discard']);
  });

  it("shows the model's failure on its card, and can be tried again", async () => {
    const { jeeves, card, fix } = await setUp();
    expect(await fix({ error: { status: 401, message: 'Invalid key' } })).toMatch(/failed.*key/is);

    jeeves.gemini.script(...MODEL_FIXES_CART);
    await jeeves.tap('Try again');
    expect(card().text).toContain('After: ✅');
  });

  it('can be started by the model, with no approval', async () => {
    const { jeeves, card } = await setUp();
    jeeves.gemini.respond = ({ toolNames, step }) =>
      toolNames.includes('agent_fix')
        ? [callTool('agent_fix', { agentId: 'shop', goal: 'Orders crash' }), 'On it.'][step]
        : MODEL_FIXES_CART[step];

    expect(await jeeves.ask('fix the shop')).toContain('On it.');
    expect(card().text).toContain('After: ✅');
  });
});

describe('a task', () => {
  it('leaves the chat free, outlasts /stop, and ends when it is cancelled', async () => {
    const { jeeves, card } = await setUp({ project: { commands: {} } });
    const heard = (text) =>
      expect.poll(() => jeeves.replies.map((reply) => reply.text).join()).toContain(text);
    jeeves.gemini.script({ cut: 'stall' }, 'Still here.');

    jeeves.send('/fix shop orders crash');
    await expect.poll(() => jeeves.gemini.requests).toHaveLength(1);
    jeeves.send('hello?');
    await heard('Still here.');
    jeeves.send('/stop');
    jeeves.send('/fix shop orders crash');
    await heard('is already on this (working)');

    await jeeves.tap('Cancel');
    expect(card().text).toContain('cancelled');
    expect(await jeeves.ask('/tasks')).toMatch(/^\*\*Fix 1\*\* for shop: cancelled[^*]+$/);
  });

  it('is revised by a reply, with its history, its failing checks and fresh proof', async () => {
    const { shop, jeeves, task, fix, revise } = await setUp();
    await fix();
    const first = task().change.commit;
    shop.report({ task_id: 1, commit: first, next_action: 'Explain it in NOTES.md' });

    expect(await revise(writeFile('NOTES.md', 'Coupons are optional.\n'), 'Add a note')).toMatch(
      /After: ✅.*2 files/s,
    );
    expect(task().after.commit).not.toBe(first);
    expect(jeeves.gemini.requests.at(-1).userText).toMatch(/add a note.*Explain it in NOTES/s);
    expect(jeeves.gemini.requests.at(-1).historyText).toContain('without a coupon crash');
  });

  it('builds on its commit even when its sandbox has been lost', async () => {
    const { jeeves, fix, revise } = await setUp({ project: { commands: {} } });
    await fix();
    rmSync(join(jeeves.workDir, 'state/sandboxes/shop/copies'), { recursive: true });

    expect(await revise(writeFile('NOTES.md', 'Note'), 'Add a note')).toMatch(/2 files.*cart\.js/s);
  });

  it('keeps its commit when a revision comes to nothing', async () => {
    const { card, task, fix, revise } = await setUp();
    await fix();
    const { commit } = task().change;

    expect(await revise('No need.', 'No need at all.')).toMatch(/only talked.*After: ✅/s);
    expect(task().change.commit).toBe(commit);
    expect(labelsOf(card())).toContain('Push');
  });

  it('keeps its unpushed work as a bundle when it expires, and says where', async () => {
    const { jeeves, fix } = await setUp(UNTESTED);
    await fix();

    jeeves.clock.jump(91 * DAY);
    await upkeepOf(jeeves)(AbortSignal.any([]));
    await jeeves.idle();
    const [bundle] = globSync('state/kept-work/**/*.bundle', { cwd: jeeves.workDir });
    expect(jeeves.replies.at(-1).text).toContain(bundle);
    expect(await jeeves.ask('/tasks')).toContain('There are no fixes');
  });

  it('leaves no files behind when it is discarded, and cannot be pushed', async () => {
    const { shop, jeeves, task, fix } = await setUp();
    await fix();
    await jeeves.tap('Discard');

    expect(await jeeves.ask(`/push 1 ${task().change.commit}`)).toContain('was discarded');
    expect(globSync('state/{fixes,sandboxes/shop/copies}/*', { cwd: jeeves.workDir })).toEqual([]);
    expect(existsSync(join(jeeves.workDir, 'state/sandboxes/shop/copies'))).toBe(true);
    expect(Object.keys(shop.branches())).toEqual(['main']);
  });

  it.each([
    ['/fix shop', 'What should I fix'],
    ['/fix shop #7', 'has no incident 7'],
    [`/fix shop ${'x'.repeat(8001)}`, '8,000 characters'],
    ['/cancel', 'Put its number'],
    ['/diff 9', 'There is no fix 9'],
  ])('is not started by an unclear command (%#)', async (command, answer) => {
    const { jeeves } = await setUp();

    expect(await jeeves.ask(command)).toContain(answer);
    expect(await jeeves.ask('/tasks')).toContain('There are no fixes');
  });
});
