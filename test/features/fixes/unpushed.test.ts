import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { temporaryFolder } from '../../support/folders.ts';
import { serveRepository } from '../../support/git-server.ts';
import { commitFiles, git } from '../../support/git.ts';
import { BROKEN_CART, FIXED_CART, MODEL_FIXES_CART, writeFile } from '../../support/shop.ts';
import { BRANCH, labelsOf, run, setUp, UNTESTED } from './support.ts';

const SUBJECT = 'Allow an order without a coupon';
const ADDS_NOTE = [writeFile('NOTES.md', 'Coupons are optional.\n'), 'Add a note'];

const draft = ({ folder }, files = { 'draft.txt': 'Private plans' }) =>
  commitFiles(folder, files, 'WIP: private');
const clashingDraft = (shop) =>
  draft(shop, { 'cart.js': BROKEN_CART.replace('amount;', 'amount; // Private plans') });
const subjectsOn = ({ remote }, range = `main..${BRANCH}`) =>
  git(remote, 'log', '--format=%s', range);

function pushFromElsewhere({ remote }, branch = 'main') {
  const other = temporaryFolder();
  git(other, 'clone', '--quiet', remote, '.');
  commitFiles(other, { 'theirs.txt': 'Theirs' }, 'Their work');
  git(other, 'push', '--quiet', 'origin', `HEAD:refs/heads/${branch}`);
}

function cloneShallowly(shop) {
  commitFiles(shop.folder, { 'second.txt': '2' });
  git(shop.folder, 'push', '--quiet', 'origin', 'main');
  rmSync(shop.folder, { recursive: true });
  git('/', 'clone', '--quiet', '--depth=1', `file://${shop.remote}`, shop.folder);
}

describe("the owner's unpushed commits stay home", () => {
  it("the fix is carried onto the remote's branch, tested there, and revised there", async () => {
    const test = 'test ! -e draft.txt || exit 7; node test/cart.js';
    const { shop, jeeves, task, fix, revise, diff } = await setUp({
      project: { commands: { test } },
    });
    draft(shop);

    expect(await fix()).toMatch(
      /Before: ❌ exit 1\nAfter: ✅.*1 file.*without your 1 unpushed commit:\n- `\w+ WIP: private`/s,
    );
    expect(await diff()).not.toContain('draft.txt');
    await jeeves.tap('Push');
    expect(shop.branches()[BRANCH]).toBe(task().after.commit);

    expect(await revise(...ADDS_NOTE)).toContain('After: ✅');
    await jeeves.tap('Push');
    expect(subjectsOn(shop)).toBe(`Add a note\n${SUBJECT}`);
    expect(shop.published()).not.toMatch(/private/i);
  });

  it.each([
    ['a branch with no upstream', (shop) => git(shop.folder, 'switch', '--create', 'only-here')],
    ['a detached HEAD', (shop) => git(shop.folder, 'switch', '--detach')],
    ['a remote that has moved on', pushFromElsewhere],
    ['a shallow clone that is behind', (shop) => [cloneShallowly(shop), pushFromElsewhere(shop)]],
  ])('with %s', async (_, arrange) => {
    const { shop, jeeves, fix } = await setUp(UNTESTED);
    arrange(shop);
    draft(shop);

    expect(await fix()).toContain("the remote's `main`, without your 1 unpushed commit");
    await jeeves.tap('Push');
    expect(subjectsOn(shop)).toBe(SUBJECT);
    expect(shop.published()).not.toMatch(/private/i);
  });

  it('whatever the tracking refs say', async () => {
    const { shop, jeeves, fix } = await setUp(UNTESTED);
    commitFiles(shop.folder, { 'public.txt': 'Out' }, 'Pushed by URL');
    git(shop.folder, 'push', '--quiet', shop.remote, 'main');
    git(shop.folder, 'update-ref', 'refs/remotes/origin/main', draft(shop));

    expect(await fix()).not.toContain('Pushed by URL');
    await jeeves.tap('Push');
    expect(git(shop.remote, 'rev-parse', `${BRANCH}^`)).toBe(shop.branches().main);
  });

  it('with a binary file, a new mode and a deletion carried as they are', async () => {
    const { shop, jeeves, fix } = await setUp(UNTESTED);
    draft(shop);

    await fix(run(String.raw`printf '\0\377' > blob; chmod +x cart.js; rm app.js`), 'Tidy up');
    await jeeves.tap('Push');
    expect(git(shop.remote, 'diff', '--summary', 'main', BRANCH)).toMatch(
      /delete .* app.js\n create .* blob\n mode change 100644 => 100755 cart.js$/,
    );
    expect(git(shop.remote, 'cat-file', '-s', `${BRANCH}:blob`)).toBe('2');
  });

  it('for a project that is one folder of a repository', async () => {
    const { shop, jeeves, fix } = await setUp();
    commitFiles(shop.folder, { 'web/page.txt': 'Wrong' });
    git(shop.folder, 'push', '--quiet', 'origin', 'main');
    draft(shop, { 'web/draft.txt': 'Private plans' });
    jeeves.services.projects.update('shop', {
      projectPath: join(shop.folder, 'web'),
      commands: { test: 'test ! -e draft.txt && grep Right page.txt' },
    });

    expect(await fix(writeFile('page.txt', 'Right'), 'Mend it')).toMatch(/Before: ❌.*After: ✅/s);
    await jeeves.tap('Push');
    expect(git(shop.remote, 'diff', '--name-only', 'main', BRANCH)).toBe('web/page.txt');
  });

  it("with a remote that only the checkout's own credential helper opens", async () => {
    const { shop, fix } = await setUp(UNTESTED);
    const hosted = temporaryFolder();
    git(hosted, 'clone', '--quiet', shop.remote, '.');
    commitFiles(hosted, { 'theirs.txt': 'Theirs' });
    const { url } = await serveRepository(hosted, 'me:sesame');
    git(shop.folder, 'remote', 'set-url', 'origin', url);
    git(shop.folder, 'config', 'credential.helper', '!echo username=me; echo password=sesame; :');
    draft(shop);

    expect(await fix()).toContain('without your 1 unpushed commit');
  });

  it('when the remote could not be asked until the tap', async () => {
    const { shop, jeeves, card, task, fix } = await setUp();
    draft(shop);
    renameSync(shop.remote, `${shop.remote}-away`);
    expect(await fix()).toContain('The remote could not be asked');
    renameSync(`${shop.remote}-away`, shop.remote);

    expect((await jeeves.tap('Push')).map(({ text }) => text).join()).toContain(
      'nothing was pushed',
    );
    expect(Object.keys(shop.branches())).toEqual(['main']);
    expect(card().text).toMatch(/After: ✅.*without your 1 unpushed commit/s);

    await jeeves.tap('Push');
    expect(shop.branches()[BRANCH]).toBe(task().after.commit);
    expect(shop.published()).not.toMatch(/private/i);
  });

  it('when one was taken back from the remote after the card was made', async () => {
    const { shop, jeeves, fix } = await setUp(UNTESTED);
    draft(shop);
    git(shop.folder, 'push', '--quiet', 'origin', 'main');
    await fix();
    git(shop.folder, 'push', '--quiet', '--force', 'origin', 'main^:main');

    await jeeves.tap('Push');
    expect(Object.keys(shop.branches())).toEqual(['main']);
    await jeeves.tap('Push');
    expect(subjectsOn(shop)).toBe(SUBJECT);
  });

  it('and a fix on a branch that the remote knows by another name is meant for that', async () => {
    const { shop, jeeves, github, fix } = await setUp({ ...UNTESTED, onGitHub: true });
    pushFromElsewhere(shop, 'release');
    git(shop.folder, 'fetch', '--quiet');
    git(shop.folder, 'switch', '--create', 'hotfix', 'origin/release');
    pushFromElsewhere(shop, 'unrelated');
    draft(shop);

    await fix();
    await jeeves.tap('Push');
    expect(subjectsOn(shop, `release..${BRANCH}`)).toBe(SUBJECT);
    expect(github.pulls).toMatchObject([{ base: 'release' }]);
    expect(JSON.stringify(github.pulls)).not.toMatch(/private/i);
  });
});

describe('a fix that cannot do without them', () => {
  it('names them, shows them in Diff, and takes them along only on a tap that says so', async () => {
    const { shop, jeeves, card, task, fix, diff } = await setUp(UNTESTED);
    clashingDraft(shop);

    expect(await fix()).toMatch(/does not apply.*1 unpushed commit:\n- `\w+ WIP: private`/s);
    expect(labelsOf(card())).not.toContain('Push');
    expect(await diff()).toMatch(/WIP: private.*\+.*Private plans.*The fix:/s);
    expect(await jeeves.ask(`/push 1 ${task().change.commit}`)).toMatch(/nothing was pushed.*WIP/s);
    expect(shop.published()).not.toMatch(/private/i);

    await jeeves.tap('Push with my 1 commit');
    expect(subjectsOn(shop)).toBe(`${SUBJECT}\nWIP: private`);
  });

  it('goes out alone once the owner has pushed them', async () => {
    const { shop, jeeves, fix } = await setUp(UNTESTED);
    clashingDraft(shop);
    await fix();
    git(shop.folder, 'push', '--quiet', 'origin', 'main');

    await jeeves.tap(/^I pushed mine/);
    expect(subjectsOn(shop)).toBe(SUBJECT);
  });

  it('asks before it fills an empty remote', async () => {
    const { shop, jeeves, fix } = await setUp(UNTESTED);
    git(shop.remote, 'update-ref', '-d', 'refs/heads/main');

    expect(await fix()).toMatch(/none of this history.*Start the project/s);
    await jeeves.tap(/^I pushed mine/);
    expect(shop.branches()).toEqual({});
    await jeeves.tap('Push with my 1 commit');
    expect(subjectsOn(shop, BRANCH)).toBe(`${SUBJECT}\nStart the project`);
  });

  it('never takes one along that held a secret, even if a later one removed it', async () => {
    const { shop, jeeves, card, task, fix } = await setUp({
      ...UNTESTED,
      env: { SHOP_KEY: 'a-live-key-4711' },
    });
    draft(shop, { 'debug.txt': 'a-live-key-4711' });
    draft(shop, { 'debug.txt': '' });
    clashingDraft(shop);

    expect(await fix()).toContain('will not push them. `debug.txt` adds a secret');
    expect(labelsOf(card()).join()).not.toContain('Push with');
    await jeeves.say(`/push 1 ${task().change.commit} +3`);
    expect(shop.published()).not.toContain('a-live-key');
  });

  it('asks too when it is a revision that needs them, and the branch still moves forward', async () => {
    const { shop, jeeves, fix, revise } = await setUp(UNTESTED);
    draft(shop);
    await fix(...MODEL_FIXES_CART);
    await jeeves.tap('Push');
    const first = shop.branches()[BRANCH];

    expect(await revise(writeFile('draft.txt', 'Other plans'), 'Replan')).toContain(
      'does not apply',
    );
    await jeeves.tap('Push with my 1 commit');
    expect(git(shop.remote, 'rev-parse', `${BRANCH}^`)).toBe(first);
    expect(git(shop.remote, 'show', `${BRANCH}:cart.js`)).toBe(FIXED_CART.trim());
  });
});
