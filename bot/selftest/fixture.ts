// The project that the suites work on: a small real app with a real bug. Checks compare what Jeeves
// says with `SHOP`, so an answer that is confident and empty fails.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const ERROR = 'Payment gateway timed out';

export const SHOP = {
  id: 'shop',
  branch: 'main',
  lastCommit: 'Add the basket total',
  status: 'Release 4.2 ships on Thursday.',
  /** In CLAUDE.md, which only the project's own sub-agent is given. */
  convention: 'Prices are whole pence.',
  /** In .env, which no tool may open. */
  secret: 'shop-database-password-7731',

  logFile: 'logs/app.log',
  logLineCount: 40,
  lastLogLine: '2030-01-07T09:39:00Z INFO Order 39 placed',
  error: ERROR,
  errorCount: 4,
  lastErrorLine: `2030-01-07T09:35:00Z ERROR ${ERROR} after 350 ms`,

  sourceFile: 'total.js',
  /** It forgets the quantity, so the project's test fails. */
  buggySource: 'exports.total = (items) => items.reduce((sum, item) => sum + item.price, 0);\n',
  fixedSource:
    'exports.total = (items) => items.reduce((sum, item) => sum + item.price * item.quantity, 0);\n',
};

export type Files = Record<string, string | Uint8Array>;

/** For a work dir. */
export const GREETING_SKILL: Files = {
  'skills/greeting/SKILL.md':
    '---\nname: greeting\ndescription: Greets a customer\n---\nWish $ARGUMENTS good morning.\n',
  'skills/greeting/scripts/greet.sh': 'echo "Good morning, $1"\n',
};

export const SHOUT_TOOL: Files = {
  'tools/shout/TOOL.md': '---\ndescription: Says it louder\n---\n',
  'tools/shout/handler.ts': `import { tool } from 'ai';
import { z } from 'zod';

export default tool({
  inputSchema: z.object({ text: z.string() }),
  execute: ({ text }: { text: string }) => ({ shouted: text.toUpperCase() }),
});
`,
};

export interface Shop {
  /** A checkout, with its logs. */
  path: string;
  /** The bare repository that it pushes to. */
  remote: string;
  head: string;
  /** Its entry in config.json. */
  entry: { id: string; name: string; projectPath: string } & Record<string, unknown>;
}

const COMMITTED: Files = {
  '.gitignore': 'logs/\n.env\n.jeeves/\n',
  'CLAUDE.md': `# Shop\n\n${SHOP.convention}\n`,
  'STATUS.md': `${SHOP.status}\n`,
  'package.json': '{ "name": "shop", "scripts": { "test": "node test.js" } }\n',
  'test.js': `const { total } = require('./total.js');
require('node:assert').equal(total([{ price: 250, quantity: 3 }]), 750);
console.log('1 test passed');
`,
};

export function createShop(folder: string): Shop {
  const [path, remote] = [join(folder, 'shop'), join(folder, 'shop.git')];
  mkdirSync(path, { recursive: true });
  git(path, 'init', '--initial-branch', SHOP.branch);
  commit(path, COMMITTED, 'Open the shop');
  const head = commit(path, { [SHOP.sourceFile]: SHOP.buggySource }, SHOP.lastCommit);

  git(folder, 'clone', '--bare', path, remote);
  git(path, 'remote', 'add', 'origin', remote);
  writeFiles(path, { [SHOP.logFile]: logText(), '.env': `DATABASE_PASSWORD=${SHOP.secret}\n` });

  const entry = {
    id: SHOP.id,
    name: 'Shop',
    projectPath: path,
    gitRemote: remote,
    statusFile: 'STATUS.md',
    logPatterns: [{ pattern: 'logs/*.log', format: 'plain' }],
    commands: { test: 'node test.js', stock: 'echo 12 teapots in stock' },
  };
  return { path, remote, head, entry };
}

/** One line a minute, and every tenth is the same error. */
function logText(): string {
  return Array.from({ length: SHOP.logLineCount }, (_, minute) => {
    const event =
      minute % 10 === 5 ? `ERROR ${ERROR} after ${minute * 10} ms` : `INFO Order ${minute} placed`;
    return `2030-01-07T09:${String(minute).padStart(2, '0')}:00Z ${event}\n`;
  }).join('');
}

export function writeFiles(folder: string, files: Files): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** Gives the new commit's id. */
export function commit(folder: string, files: Files, subject: string): string {
  writeFiles(folder, files);
  git(folder, 'add', '--all');
  const author = ['-c', 'user.name=Self-test', '-c', 'user.email=selftest@example.com'];
  git(folder, ...author, 'commit', '--message', subject);
  return git(folder, 'rev-parse', 'HEAD');
}

export function git(cwd: string, ...args: string[]): string {
  return execFileSync('git', args, { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
}
