import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Database } from '../../../habitat/core/store/database.ts';
import { taskCard } from '../../../habitat/features/fixes/card.ts';
import { Tasks } from '../../../habitat/features/fixes/tasks.ts';
import { MIGRATIONS } from '../../../habitat/migrations.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { commitFiles, git } from '../../support/git.ts';
import { createJeeves } from '../../support/habitat.ts';
import { createShop, FIXED_CART, MODEL_FIXES_CART } from '../../support/shop.ts';
import { BRANCH } from './support.ts';

const [BASE, COMMIT] = ['b'.repeat(40), 'c'.repeat(40)];
const testRun = (commit, exitCode) => ({ commit, command: 'test', exitCode, output: '' });

const ASKED = { createdAt: 1, conversation: 'telegram-1', goal: 'Mend it', branch: 'jeeves/fix-1' };
const BEGUN = { ...ASKED, round: 2, request: 'tap' };
const FILES = [{ path: 'cart.js', status: 'changed', added: 1, removed: 1 }];

/** A task with a commit as the first release stored it, and as it should be read now. */
const STORED = {
  ...BEGUN,
  base: { commit: BASE, branch: 'main', unpushed: 0 },
  before: testRun(BASE, 1),
  after: testRun(COMMIT, 0),
  change: { commit: COMMIT, round: 2, files: FILES, holdsSecret: false },
  stage: 'Running the tests on the fix',
  nudged: 1,
  pushStarted: false,
};
const READ = {
  ...BEGUN,
  base: { commit: BASE, branch: 'main' },
  before: STORED.before,
  after: STORED.after,
  change: {
    commit: COMMIT,
    round: 2,
    files: FILES,
    work: COMMIT,
    onto: BASE,
    obstacles: [],
    doubts: [],
  },
};
const PUSH = { commit: COMMIT, at: 5, pullRequest: 'https://github.com/acme/shop/pull/1' };

/** The path of a database in format 1, with one task and the job that it may be in the middle of. */
function store(state, details, job) {
  const path = join(temporaryFolder(), 'jeeves.db');
  const old = new Database(path, { migrations: MIGRATIONS.slice(0, 1) });
  old.run(`INSERT INTO tasks VALUES (1, 'key', 'shop', ?, ?, 7)`, state, JSON.stringify(details));
  if (job) {
    old.run(
      `INSERT INTO inbox (turn_id, channel, conversation, lane, position, priority, kind, payload,
         sender, state, runs, received_at, ready_at)
       VALUES ('turn', 'telegram', 'telegram-1', 'fix-1', 1, 'background', ?, '{"id":1,"key":"tap"}',
         '{"id":"owner","isOwner":true}', 'running', 1, 1894006800000, 1894006800000)`,
      job,
    );
  }
  old.close();
  return path;
}

function migrate(state, details) {
  const database = new Database(store(state, details), { migrations: MIGRATIONS });
  onTestFinished(() => database.close());
  return new Tasks({ database, clock: new FakeClock() }).get(1);
}

describe('a task of format 1', () => {
  const problem = 'The work was cancelled.';
  const later = { work: 'd', onto: 'e', target: 'main', obstacles: ['A secret.'], doubts: ['Hm.'] };

  it.each([
    ['working', 'just begun', BEGUN, BEGUN],
    ['working', 'nudged earlier', STORED, { ...READ, stage: STORED.stage }],
    [
      'working',
      'with a new commit that is not tested yet',
      { ...STORED, stage: undefined, nudged: 2, mended: 2, after: testRun('a', 0) },
      { ...READ, nudged: true, mended: true, after: undefined },
    ],
    ['unchanged', 'nudged', { ...BEGUN, nudged: 2, stage: 'x', problem }, { ...BEGUN, problem }],
    ['failed', 'with a problem', { ...BEGUN, problem }, { ...BEGUN, problem }],
    ['cancelled', 'at once', BEGUN, BEGUN],
    [
      'ready',
      'after a failed push',
      { ...STORED, pushStarted: true, problem },
      { ...READ, problem },
    ],
    [
      'ready',
      'with a secret',
      { ...STORED, change: { ...STORED.change, holdsSecret: true } },
      { ...READ, change: { ...READ.change, doubts: ['The diff holds one of your secrets.'] } },
    ],
    [
      'ready',
      'carried onto the remote',
      { ...STORED, change: { ...READ.change, ...later } },
      { ...READ, change: { ...READ.change, ...later } },
    ],
    ['pushing', 'before git ran', STORED, READ],
    ['pushing', 'after git ran', { ...STORED, pushStarted: true }, { ...READ, pushStarted: true }],
    ['pushed', 'not yet live', { ...STORED, push: PUSH }, { ...READ, push: PUSH }],
    [
      'pushed',
      'just live',
      { ...STORED, push: PUSH, liveAt: 6 },
      { ...READ, push: { ...PUSH, live: { since: 6 } } },
    ],
    [
      'pushed',
      'live and judged',
      { ...STORED, push: PUSH, liveAt: 6, aftermath: 'stopped' },
      { ...READ, push: { ...PUSH, live: { since: 6, outcome: 'stopped' } } },
    ],
    ['discarded', 'cleared', { ...STORED, cleared: true, problem }, { ...READ, cleared: true }],
  ])('that is %s (%s) keeps all that its phase has', (state, _name, stored, read) => {
    const task = migrate(state, stored);

    expect(task).toEqual({ ...read, id: 1, key: 'key', projectId: 'shop', state, updatedAt: 7 });
    expect(taskCard(task).text).toContain('Mend it');
  });

  it.each([
    [['✅ CI: 12 checks passed']],
    [['⏳ CI: 1 check running']],
    [['⚠️ CI: 1 warning', '- lint: neutral']],
    [['⚠️ CI: no verdict, since not everything could be read', '- Line 2 was skipped.']],
    [
      [
        '⛔ CI: blocked',
        '- test: unit \\[é\\]: failure\n  Next: Fix \\*all\\* of C:\\\\cart: now',
        '- [build (2)](https://github.com/acme/shop/runs/1?a=b): timed\\_out',
      ],
    ],
  ])('shows its checks as they were: %j', (checks) => {
    expect(taskCard(migrate('ready', { ...STORED, checks })).text).toContain(
      `After: ✅ exit 0\n${checks.join('\n')}\n\n`,
    );
  });

  it('has its checks as data', () => {
    const checks = [
      '⛔ CI: blocked',
      '- [a\\_b](https://ci.test/1): error\n  Next: Go',
      '- and 3 more',
    ];

    expect(migrate('ready', { ...STORED, checks }).checks).toMatchObject({
      state: 'blocked',
      checks: [{ checkName: 'a_b', status: 'error', nextAction: 'Go', url: 'https://ci.test/1' }],
    });
    expect(migrate('ready', { ...STORED, checks: [] }).checks).toBeUndefined();
  });
});

describe('a fix that is under way at the upgrade', () => {
  it('goes on with its work', async () => {
    const jeeves = await createJeeves({
      config: { bridgeRuntime: 'bubblewrap', agents: [createShop().project] },
      files: { 'state/jeeves.db': readFileSync(store('working', BEGUN, 'fix')) },
    });
    jeeves.gemini.script(...MODEL_FIXES_CART);
    await jeeves.idle();

    expect(jeeves.replies.at(-1).text).toContain('Before: ❌ exit 1\nAfter: ✅ exit 0');
  });

  it('goes on with its push', async () => {
    const [shop, copy, workDir] = [createShop(), temporaryFolder(), temporaryFolder()];
    git(copy, 'clone', '--quiet', shop.folder, '.');
    const commit = commitFiles(copy, { 'cart.js': FIXED_CART }, 'Mend it\n\nJeeves-Task: 1');
    const change = { ...STORED.change, commit };
    const task = { ...BEGUN, base: { commit: shop.head(), branch: 'main', unpushed: 0 }, change };
    writeFiles(workDir, {
      'config.json': JSON.stringify({ agents: [shop.project] }),
      'state/jeeves.db': readFileSync(store('pushing', task, 'push')),
    });
    git(workDir, 'clone', '--quiet', '--bare', copy, 'state/fixes/1.git');

    const jeeves = await createJeeves({ workDir });
    await jeeves.idle();
    expect(jeeves.replies.at(-1).text).toContain('It is on the branch');
    expect(shop.branches()[BRANCH]).toBe(commit);
  });
});
