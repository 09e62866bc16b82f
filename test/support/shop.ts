// A small real app with a real bug, its checkout and its bare remote.
import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { callTool } from '../../bot/selftest/stand-ins/gemini.ts';
import { GitHubStandIn } from '../../bot/selftest/stand-ins/github.ts';
import { temporaryFolder } from './folders.ts';
import { createRepository, git } from './git.ts';

const GITHUB_REMOTE = 'https://github.com/acme/shop.git';

export const BROKEN_CART = `exports.total = (order) =>
  order.items.reduce((sum, item) => sum + item.price, 0) - order.coupon.amount;
`;
export const FIXED_CART = BROKEN_CART.replace('order.coupon.amount', '(order.coupon?.amount ?? 0)');

const FILES = {
  '.gitignore': 'logs/\n.jeeves/\n',
  'cart.js': BROKEN_CART,
  'app.js': `const { appendFileSync } = require('node:fs');
const { total } = require('./cart.js');

const log = (text) => appendFileSync('logs/app.log', new Date().toISOString() + ' ' + text + '\\n');
for (let order = 1; order <= 20; order++) {
  try {
    log('INFO order ' + order + ' costs ' + total({ items: [{ price: order }] }));
  } catch (error) {
    log('ERROR order ' + order + ' failed: ' + error.stack);
  }
}
`,
  'test/cart.js': `const assert = require('node:assert');
const { total } = require('../cart.js');

assert.equal(total({ items: [{ price: 5 }], coupon: { amount: 2 } }), 3);
assert.equal(total({ items: [{ price: 5 }] }), 5);
`,
};

export const writeFile = (path: string, content: string) =>
  callTool('sandbox_write', { path, content });

/** What a model that knows the answer says. */
export const MODEL_FIXES_CART = [
  writeFile('cart.js', FIXED_CART),
  'Allow an order without a coupon\n\ntotal() read the amount of a coupon that was not there.',
];

export function createShop() {
  const folder = createRepository(FILES);
  const remote = temporaryFolder();
  git(remote, 'init', '--quiet', '--bare', '--initial-branch', 'main');
  git(folder, 'remote', 'add', 'origin', remote);
  git(folder, 'push', '--quiet', 'origin', 'main');
  for (const name of ['logs', '.jeeves']) mkdirSync(join(folder, name));

  const branches = (): Record<string, string> =>
    Object.fromEntries(
      git(remote, 'for-each-ref', '--format=%(refname:short) %(objectname)', 'refs/heads')
        .split('\n')
        .filter(Boolean)
        .map((line) => line.split(' ')),
    );

  return {
    folder,
    remote,
    branches,
    project: { id: 'shop', projectPath: folder, commands: { test: 'node test/cart.js' } },
    /** Every message, name and content that the remote holds, on any branch or on none. */
    published: () => git(remote, 'cat-file', '--batch-all-objects', '--batch'),
    head: () => git(folder, 'rev-parse', 'HEAD'),

    /** Appends what CI found. By default, that `ci/test` fails on HEAD. */
    report(fields = {}) {
      const commit = git(folder, 'rev-parse', '--short', 'HEAD');
      const record = { commit, check_name: 'ci/test', status: 'failure', ...fields };
      appendFileSync(join(folder, '.jeeves/verification.jsonl'), `${JSON.stringify(record)}\n`);
    },

    /** Names `origin` as on GitHub. Git still reaches the bare remote, and the API is a stand-in. */
    async moveToGitHub(options = {}) {
      git(folder, 'config', `url.${remote}.insteadOf`, GITHUB_REMOTE);
      git(folder, 'remote', 'set-url', 'origin', GITHUB_REMOTE);

      const github = new GitHubStandIn({ repository: 'acme/shop', branches, ...options });
      const server = await github.listen();
      onTestFinished(() => server.close());
      return { github, env: server.env };
    },
  };
}
