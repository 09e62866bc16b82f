import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { writeFiles } from '../../support/folders.ts';
import { commitFiles, git } from '../../support/git.ts';
import { MODEL_FIXES_CART, writeFile } from '../../support/shop.ts';
import { BRANCH, setUp, UNTESTED } from './support.ts';

const ADDS_NOTE = [writeFile('NOTES.md', 'Coupons are optional.\n'), 'Add a note'];

describe('Push', () => {
  it("lands one commit on a new branch, without the sandbox's history or the checkout's hooks", async () => {
    const { shop, jeeves, task, fix } = await setUp(UNTESTED);
    writeFiles(shop.folder, { '.git/hooks/pre-push': '#!/bin/sh\nexit 1\n' });
    chmodSync(join(shop.folder, '.git/hooks/pre-push'), 0o755);
    const command = 'echo x > scratch; git add .; git commit -m Scratch; rm scratch';
    await fix(callTool('run_bash', { command }), ...MODEL_FIXES_CART);
    const refsBefore = git(shop.folder, 'show-ref');

    await jeeves.tap('Push');
    expect(shop.branches()).toEqual({ main: shop.head(), [BRANCH]: task().change.commit });
    expect(git(shop.remote, 'log', '--format=%s', `main..${BRANCH}`)).toBe(
      'Allow an order without a coupon',
    );
    expect(git(shop.folder, 'show-ref')).toBe(refsBefore);
    expect((await jeeves.tap('Push'))[0].text).toContain('already pushed');
  });

  it('is for the owner alone, and for the commit on its card alone', async () => {
    const { shop, jeeves, card, fix, revise } = await setUp(UNTESTED);
    await fix();
    const { command } = card().buttons[0][1];

    expect(await jeeves.ask(command, { sender: { id: '2', isOwner: false } })).toContain(
      'Only the owner',
    );
    await revise(...ADDS_NOTE);
    expect(await jeeves.ask(command)).toContain('Use its latest card');
    expect(await jeeves.ask('/push 1')).toContain('Use its latest card');
    expect(Object.keys(shop.branches())).toEqual(['main']);
  });

  it("never overwrites someone else's commit", async () => {
    const { shop, jeeves, card, fix } = await setUp(UNTESTED);
    await fix();
    const theirs = commitFiles(shop.folder, { 'other.txt': 'Theirs' });
    git(shop.folder, 'push', 'origin', `HEAD:refs/heads/${BRANCH}`);

    await jeeves.tap('Push');
    expect(card().text).toMatch(/shop: not proven.*never forces/s);
    expect(shop.branches()[BRANCH]).toBe(theirs);
  });

  it('can be cancelled while the remote keeps it waiting, and tapped again', async () => {
    const { shop, jeeves, card, fix } = await setUp(UNTESTED);
    await fix();
    const hook = join(shop.remote, 'hooks/pre-receive');
    writeFileSync(hook, '#!/bin/sh\nrm "$0"\nexec sleep 100\n', { mode: 0o755 });
    jeeves.send(card().buttons[0][1].command);
    await expect.poll(() => existsSync(hook)).toBe(false);

    await jeeves.tap('Cancel');
    expect(card().text).toContain('The push was cancelled');
    await jeeves.tap('Push');
    expect(shop.branches()).toHaveProperty([BRANCH]);
  });

  it('explains a missing remote', async () => {
    const { shop, jeeves, card, fix } = await setUp(UNTESTED);
    await fix();

    git(shop.folder, 'remote', 'remove', 'origin');
    await jeeves.tap('Push');
    expect(card().text).toContain('has no remote to push to');
  });
});

describe('on GitHub', () => {
  it('one pull request opens, and a revision moves its branch forward', async () => {
    const { shop, jeeves, github, card, task, fix, revise } = await setUp({ onGitHub: true });
    await fix();
    await jeeves.tap('Push');
    const first = task().change.commit;
    expect(card().text).toContain('https://github.com/acme/shop/pull/1');

    await revise(...ADDS_NOTE);
    await jeeves.tap('Push');
    expect(git(shop.remote, 'rev-parse', `${BRANCH}^`)).toBe(first);
    expect(github.pulls).toMatchObject([
      {
        head: BRANCH,
        base: 'main',
        title: 'Allow an order without a coupon',
        body: expect.stringContaining('After: ✅ exit 0'),
      },
    ]);

    github.report({ commit: task().change.commit, name: 'build', conclusion: 'failure' });
    expect(await jeeves.ask('/readiness shop')).toMatch(/Blocked fixes.*build.*fix 1/s);
    expect(github.refusals).toEqual([]);
  });

  it('a pull request that could not be opened can be tried again', async () => {
    const { shop, jeeves, github, card, fix } = await setUp({ ...UNTESTED, onGitHub: true });
    git(shop.folder, 'switch', '--create', 'only-here');
    await fix();
    github.failWith = 502;
    await jeeves.tap('Push');
    expect(card().text).toContain('The branch is pushed, but no pull request was opened');

    github.failWith = undefined;
    await jeeves.tap('Pull request');
    expect(github.pulls).toMatchObject([{ head: BRANCH, base: 'main' }]);
    expect(card().text).not.toContain('no pull request');
  });
});
