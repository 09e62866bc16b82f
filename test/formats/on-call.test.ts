// format-1/on-call/ is what the first release stored while it watched a shop. Its folders and its
// log's inode differ on every machine, so the sample has {{names}} in their place.
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../bot/selftest/stand-ins/gemini.ts';
import { HOUR, SECOND } from '../../habitat/core/base/clock.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { git } from '../support/git.ts';
import { CHAT, createJeeves } from '../support/habitat.ts';

const sample = (name) => readFileSync(join(import.meta.dirname, 'format-1', name), 'utf8');

const FIX_COMMIT = '81bb5b02b4bc74803dd14d3b6d6eebef4a14b023';
const KNOWN_ERROR =
  "ERROR order 7 failed: TypeError: Cannot read properties of undefined (reading 'amount')\n" +
  '    at exports.total (cart.js:2:64)\n';

/** The fix's own repository, as the first release left it. */
function restoreFix(path) {
  git(temporaryFolder(), 'init', '--quiet', '--bare', path);
  const input = sample('on-call/fix.git-export');
  execFileSync('git', ['--git-dir', path, 'fast-import', '--quiet'], { input });
}

function restoreShop() {
  const [history, remote, shop] = [temporaryFolder(), temporaryFolder(), temporaryFolder()];
  restoreFix(history);
  git(remote, 'init', '--quiet', '--bare', '--initial-branch', 'main');
  git(history, 'push', '--quiet', remote, 'refs/fix/base:refs/heads/main');
  git(shop, 'clone', '--quiet', remote, '.');
  writeFiles(shop, {
    'logs/app.log': sample('on-call/app.log'),
    '.jeeves/verification.jsonl': sample('on-call/verification.jsonl'),
  });
  return { shop, remote };
}

function restoreDatabase(rows) {
  const path = join(temporaryFolder(), 'jeeves.db');
  const database = new DatabaseSync(path);
  // The other sample has format 1's tables.
  database.exec(sample('jeeves.sql'));
  for (const { name } of database
    .prepare('SELECT name FROM sqlite_schema WHERE type = ?')
    .all('table')) {
    database.exec(`DELETE FROM ${String(name)}`);
  }
  database.exec(rows);
  database.close();
  return readFileSync(path);
}

async function upgrade() {
  const { shop, remote } = restoreShop();
  const elsewhere = temporaryFolder({ 'logs/mail.log': 'INFO sent\n', 'blog/README.md': '# Blog' });
  const names = { shop, elsewhere, inode: statSync(join(shop, 'logs/app.log')).ino };
  const stored = (file) =>
    sample(`on-call/${file}`).replace(/\{\{(\w+)\}\}/g, (_, name) => names[name]);

  const health = { status: 503 };
  const jeeves = await createJeeves({
    clock: new FakeClock('2030-01-07T09:05:00Z'),
    files: {
      'config.json': stored('config.json'),
      'state/jeeves.db': restoreDatabase(stored('rows.sql')),
    },
    fetch: async () => new Response('', health),
  });
  writeFiles(jeeves.sessionsDir, { [`${CHAT}/transcript.jsonl`]: stored('transcript.jsonl') });
  restoreFix(join(jeeves.workDir, 'state/fixes/1.git'));
  jeeves.services.startBackground();

  /** Lets time pass, a second at a time, until a reply matches. */
  const until = async (wanted) => {
    const found = () => jeeves.replies.find(({ text }) => wanted.test(text));
    const step = async () => (await jeeves.clock.advance(SECOND, () => delay(5)), found());
    await expect.poll(step).toBeDefined();
    return found();
  };
  const log = (text) => writeFiles(shop, { 'logs/app.log': stored('app.log') + text });
  return { jeeves, shop, remote, elsewhere, health, until, log };
}

describe('what format 1 stored of a project on call', () => {
  it('counts a known error on its old card, keeps a mute, and numbers on', async () => {
    const { jeeves, until, log } = await upgrade();
    expect(await jeeves.ask('/incidents')).toMatch(/🔴.*#2.*3 times.*🔴.*#1.*health.*🔕.*#3/s);

    log(`${KNOWN_ERROR}ERROR mail timed out after 31 s\nERROR the till is on fire\nINFO done\n`);
    const [known, fresh] = [await until(/4 times/), await until(/till is on fire/)];

    expect(known.card).toBe('incident-2');
    expect(Number(fresh.card.split('-')[1])).toBeGreaterThan(3);
    expect(jeeves.replies.filter(({ card }) => card === 'incident-3')).toEqual([]);
    expect(await jeeves.ask('/unmute 3')).toMatch(/mail timed out.*2 times/s);
  });

  it('sees an open outage through to its recovery, with no second card', async () => {
    const { jeeves, health, until } = await upgrade();
    await jeeves.clock.advance(60 * SECOND, () => delay(5));
    health.status = 200;

    expect((await until(/has recovered/)).text).toContain('#1');
    const cards = jeeves.replies.filter(({ text }) => text.includes('health check fail'));
    expect(new Set(cards.map(({ card }) => card))).toEqual(new Set(['incident-1']));
    expect((await jeeves.ask('/timeline *')).match(/.*#1$/gm)).toEqual([
      expect.stringMatching(/health check failed · \d+ min/),
    ]);
  });

  it('begins the timeline with its incidents', async () => {
    const { jeeves } = await upgrade();

    expect(await jeeves.ask('/timeline *')).toMatch(
      /🔴.*health check fails · open for 5 min · #1.*order … failed.*#2.*#3/s,
    );
  });

  it('goes on with its waiting approval, and knows the conversation', async () => {
    const { jeeves, shop } = await upgrade();
    jeeves.gemini.respond = ({ historyText }) => historyText;

    expect(await jeeves.ask('/approve 12-1')).toMatch(/each noon.*mail log.*a README/s);
    expect(readFileSync(join(shop, 'README.md'), 'utf8')).toBe('# Shop\n');
  });

  it('runs its schedule', async () => {
    const { jeeves, until } = await upgrade();
    jeeves.clock.jump(3 * HOUR);

    expect((await until(/⏰/)).text).toContain('2 kinds of error');
  });

  it("shows its fix with the proof and CI's word, and pushes it from the old button", async () => {
    const { jeeves, remote, until } = await upgrade();
    await jeeves.clock.advance(20 * SECOND, () => delay(5));

    expect(await jeeves.ask('/tasks 1')).toMatch(
      /ready for review.*Before: ❌.*After: ✅.*1 check passed.*cart\.js/s,
    );
    expect(await jeeves.ask('/diff 1')).toContain('order.coupon?.amount');

    jeeves.send(`/push 1 ${FIX_COMMIT.slice(0, 12)}`, { tap: { card: 'fix-1-1' } });
    await until(/It is on the branch/);
    expect(git(remote, 'rev-parse', 'jeeves/fix-1')).toBe(FIX_COMMIT);
  });

  it('asks no second time for what the owner allowed for good', async () => {
    const { jeeves, elsewhere } = await upgrade();
    jeeves.gemini.script(
      callTool('agent_logs', { agentId: 'shop', pattern: `${elsewhere}/logs/*.log` }),
      callTool('agents_add', { id: 'news', name: 'news', projectPath: `${elsewhere}/blog` }),
      ({ results }) => JSON.stringify(results),
    );

    expect(await jeeves.ask('Once more.')).toMatch(/INFO sent.*news/s);
    expect(await jeeves.ask('/hosts')).toMatch(/docs\\?\.invalid/);
  });
});
