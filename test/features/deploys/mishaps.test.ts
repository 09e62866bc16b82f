// What the owner, the disk and the link can do to a deploy that is under way.
import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { HOUR, SECOND } from '../../../habitat/core/base/clock.ts';
import { discardsChanges } from '../../../habitat/features/deploys/ways.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { commitFiles, git } from '../../support/git.ts';
import { createLiveShop, DEPLOY, labelsOf } from './support.ts';

const SHORT = { soak: '6s' };
const UNWATCHED = { ...SHORT, healthUrl: undefined, logPatterns: undefined, watch: false };

async function withShippedFix(options = {}, before = (_live) => {}) {
  const live = await createLiveShop({ project: SHORT, ...options });
  const start = live.shop.head();
  before(live);
  await live.fix();
  await live.jeeves.tap('Ship');
  await live.jeeves.tap('Ship now');
  return { ...live, start };
}

describe('a tap', () => {
  it('on a card that no longer holds never carries out the card that replaced it', async () => {
    const { jeeves, shop, pushToRemote, cardOf, runs } = await createLiveShop();
    const commit = pushToRemote({ 'a.txt': 'a' });
    await jeeves.say('/deploy shop');
    const { command } = cardOf(1).buttons[0][0];
    jeeves.services.projects.update('shop', { commands: { deploy: `${DEPLOY}; true` } });
    await jeeves.say(command);
    await jeeves.say(command);
    expect(runs()).toEqual([]);

    await jeeves.tap('Ship now');
    expect([shop.head(), runs()]).toEqual([commit, [commit]]);
  });

  it('is not good for another folder at the same commit', async () => {
    const { jeeves, shop, pushToRemote, cardOf } = await createLiveShop();
    const [other, start] = [temporaryFolder(), shop.head()];
    git(other, 'clone', '--quiet', shop.remote, '.');
    pushToRemote({ 'a.txt': 'a' });
    git(other, 'fetch', '--quiet');
    await jeeves.say('/deploy shop');
    jeeves.services.projects.update('shop', { projectPath: other });
    await jeeves.tap('Ship now');

    expect([git(other, 'rev-parse', 'HEAD'), cardOf(2)?.text]).toEqual([
      start,
      expect.stringContaining('somewhere else'),
    ]);
  });

  it('in a group shows nothing of a deploy that was asked for elsewhere', async () => {
    const { jeeves, pushToRemote } = await createLiveShop();
    pushToRemote({ 'a.txt': 'a' });
    await jeeves.say('/deploy shop');
    await jeeves.tap('Not now');

    expect(await jeeves.ask('/shipnow 1 no', { conversation: 'telegram--9' })).toMatch(
      /^Its card is in/,
    );
  });
});

describe('a fix that the owner takes back by hand', () => {
  it.each([
    ['a watched checkout', SHORT],
    ['a checkout that nothing watches', UNWATCHED],
  ])('from %s is not pushed, and can be shipped again', async (_, project) => {
    const { jeeves, shop, start, cardOf, pass } = await withShippedFix({ project });
    git(shop.folder, 'reset', '--quiet', '--keep', start);
    await pass(12 * SECOND);

    expect([shop.branches(), cardOf(1).text]).toEqual([
      { main: start },
      expect.stringContaining('no longer live'),
    ]);
    expect(await jeeves.ask('/ship 1')).toContain('ready to ship');
  });
});

describe('a rollback', () => {
  it("past a fix keeps the owner's unpushed commits under it", async () => {
    const { jeeves, shop, start } = await withShippedFix({}, (live) =>
      commitFiles(live.shop.folder, { 'own.txt': 'x' }),
    );
    const own = git(shop.folder, 'rev-parse', 'HEAD~1');
    await jeeves.say(`/rollback shop ${start}`);

    expect(shop.head()).toBe(start);
    expect(git(shop.folder, 'branch', '--contains', own)).toContain('jeeves/before-rollback');
  });

  it('marks as undone the deploys that it takes out, and no other', async () => {
    const { jeeves, pushToRemote, deploy, pass, cardOf } = await createLiveShop({ project: SHORT });
    const first = pushToRemote({ 'a.txt': 'a' });
    await deploy();
    await pass(8 * SECOND);
    const middle = pushToRemote({ 'b.txt': 'b' });
    pushToRemote({ 'c.txt': 'c' });
    await deploy();
    await jeeves.say(`/rollback shop ${middle}`);

    expect([cardOf(1).text, cardOf(2).text]).toEqual([
      expect.stringContaining(`stays\n\`${first.slice(0, 7)}`),
      expect.stringContaining('no longer live'),
    ]);
  });

  it('that fails to move the checkout leaves the deploy its buttons', async () => {
    const { pushToRemote, deploy, cardOf } = await createLiveShop({
      commands: { rollback: 'git checkout nowhere' },
    });
    pushToRemote({ 'no-build': '' });
    await deploy();

    expect(labelsOf(cardOf(1))).toEqual(['Roll back', 'Keep it']);
  });

  it('does not wait for the terminal in which the deploy began', async () => {
    const { jeeves, shop, pushToRemote, pass, sounds } = await createLiveShop();
    const [start, terminal] = [shop.head(), { conversation: 'cli-main' }];
    jeeves.services.conversations.open({ name: 'cli-main', show: () => {}, deliver: () => {} });
    const commit = pushToRemote({ crashes: '' });
    await jeeves.say('/deploy shop', terminal);
    await jeeves.say(`/shipnow 1 ${commit}`, terminal);
    expect(shop.head()).toBe(commit);
    await jeeves.restart();
    jeeves.services.startBackground();
    await pass(45 * SECOND);

    expect(shop.head()).toBe(start);
    expect(
      sounds()
        .map(({ text }) => text)
        .join(),
    ).toContain('is rolled back');
  });
});

describe("the owner's own command", () => {
  it('loses no uncommitted work by a hard reset', async () => {
    const { shop, pushToRemote, deploy, cardOf } = await createLiveShop({
      commands: { rollback: 'git reset --hard HEAD~1' },
    });
    pushToRemote({ 'no-build': '' });
    writeFiles(shop.folder, { 'app.js': 'mine' });
    await deploy();

    const [, ref] = /git stash apply ([^`]+)/.exec(cardOf(2).text);
    git(shop.folder, 'stash', 'apply', ref);
    expect(readFileSync(join(shop.folder, 'app.js'), 'utf8')).toBe('mine');
  });

  it('is known to discard changes by its words', () => {
    const discarding = [
      'git fetch && git reset -q --hard @{u}',
      'git checkout .; make',
      'git checkout -f main',
      'git restore a',
    ];
    const others = ['git pull && rm -f x', 'git reset --keep HEAD~1', 'git checkout --quiet main'];

    expect(
      [...discarding, ...others].filter((one) =>
        discardsChanges({ name: 'deploy', commands: [one] }),
      ),
    ).toEqual(discarding);
  });

  it('is not undone unasked when it has pulled in a migration', async () => {
    const { jeeves, shop, pushToRemote, cardOf } = await createLiveShop({
      commands: { deploy: 'git pull -q origin main; exit 1' },
    });
    pushToRemote({ 'a.txt': 'a' });
    await jeeves.say('/deploy shop');
    const later = pushToRemote({ 'migrations/1.sql': 'drop' });
    await jeeves.tap('Ship now');

    expect([shop.head(), cardOf(2)]).toEqual([later, undefined]);
    expect(cardOf(1).text).toMatch(/database migration.*more commits than you were shown/s);
  });
});

describe('a deploy ends', () => {
  it('though the disk was full when its command did', async () => {
    let isFull = () => false;
    const beforeWrite = () => {
      if (isFull()) throw new Error('ENOSPC: no space left on device, write');
    };
    const { jeeves, pushToRemote, cardOf, runs, pass } = await createLiveShop({
      project: SHORT,
      beforeWrite,
    });
    pushToRemote({ 'a.txt': 'a' });
    await jeeves.say('/deploy shop');
    let refusals = 0;
    isFull = () => runs().length > 0 && ++refusals > 0;
    jeeves.send(cardOf(1).buttons[0][0].command);
    await expect.poll(() => refusals, { timeout: 20_000 }).toBeGreaterThan(2);
    isFull = () => false;
    await jeeves.clock.advance(6 * SECOND);
    await pass(25 * SECOND);

    expect([runs().length, labelsOf(cardOf(1))]).toEqual([
      1,
      ['Roll back', 'Keep it', 'Run it again'],
    ]);
  });

  it('though its checkout cannot be seen any more', async () => {
    const { shop, pushToRemote, deploy, cardOf, pass } = await createLiveShop({
      project: SHORT,
      commands: { deploy: 'mv .git .away' },
    });
    pushToRemote({ 'a.txt': 'a' });
    await deploy();
    await pass(10 * SECOND);
    renameSync(join(shop.folder, '.away'), join(shop.folder, '.git'));

    expect(cardOf(1).text).toMatch(/not well.*no sign that its command has run/s);
  });

  it('when its project is removed while it waits for a word', async () => {
    const { jeeves, pushToRemote, deploy, cardOf, pass } = await createLiveShop();
    pushToRemote({ 'no-build': '', 'migrations/1.sql': 'drop' });
    await deploy();
    jeeves.services.projects.remove('shop');
    await pass(6 * SECOND);

    expect(cardOf(1).text).toContain('The project was removed');
  });

  it('in a question, and with no push, when Jeeves has slept through its soak', async () => {
    const { jeeves, shop, start, cardOf, pass } = await withShippedFix({
      project: { soak: '10m' },
    });
    await jeeves.services.close();
    jeeves.clock.jump(HOUR);
    await jeeves.restart();
    jeeves.services.startBackground();
    await pass(20 * SECOND);

    expect([shop.branches(), labelsOf(cardOf(1))]).toEqual([
      { main: start },
      ['Roll back', 'Keep it'],
    ]);
  });
});

it('shows no half of a secret from a long subject', async () => {
  const key = `k${'0123456789'.repeat(9)}`;
  const { jeeves, pushToRemote } = await createLiveShop({
    project: { secrets: ['SHOP_KEY'] },
    env: { SHOP_KEY: key },
  });
  pushToRemote({ 'a.txt': 'a' }, `Put the payment provider's new key in place: ${key}`);

  expect(await jeeves.ask('/deploy shop')).toMatch(/new key in place: (?!k0)/);
});
