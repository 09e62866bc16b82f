import { describe, expect, it } from 'vitest';
import { TaskCommits } from '../../../habitat/features/fixes/commits.ts';
import { Tasks } from '../../../habitat/features/fixes/tasks.ts';
import { writeFiles } from '../../support/folders.ts';
import { commitFiles, git } from '../../support/git.ts';
import { MODEL_FIXES_CART, writeFile } from '../../support/shop.ts';
import { BRANCH, labelsOf, run, setUp, UNTESTED } from './support.ts';

const KEY = 'a-live-key-4711';
const TOKEN = `ghp_${'Zx81Qw7Lk2'.repeat(4).slice(0, 36)}`;
const CUSTOMER = 'maria.lopez@example.org';
const WITH_KEY = { project: { commands: {}, secrets: ['SHOP_KEY'] }, env: { SHOP_KEY: KEY } };
const [FIXES_CART] = MODEL_FIXES_CART;
const WILL_NOT_MEND = ['Fix the cart', 'It has to stay.'];

function publish({ folder }, files) {
  commitFiles(folder, files);
  git(folder, 'push', '--quiet', 'origin', 'main');
}

describe('a secret', () => {
  it.each([
    ['a file', 'echo $SHOP_KEY > debug.txt', '`debug.txt` adds a secret'],
    ['a test', 'echo $SHOP_KEY > test/new.js', '`test/new.js` adds a secret'],
    ['a name', 'touch $SHOP_KEY.txt', '.txt` adds a secret'],
    ['a binary file', String.raw`printf '\0\377%s' $SHOP_KEY > core`, '`core` adds a secret'],
    ['UTF-16', 'echo $SHOP_KEY | iconv -t UTF-16 > wide', '`wide` adds a secret'],
    [
      'a backup',
      'cd /tmp; touch jeeves-backup.json; tar czf /workspace/old jeeves-backup.json',
      '`old` is a backup',
    ],
    ['a new .env', 'echo A=1 > .env', '`.env` is a kind of file that holds secrets'],
    ['a token that Jeeves does not know', `echo ${TOKEN} > deploy.sh`, '`deploy.sh` adds a secret'],
    ['a huge diff', '(seq 700000; echo $SHOP_KEY; seq 700000) > big', 'too large to check'],
  ])('in %s cannot be pushed, by a tap or a typed command', async (_, command, why) => {
    const { shop, jeeves, card, task, fix } = await setUp(WITH_KEY);

    expect(await fix(run(command), ...WILL_NOT_MEND)).toContain(why);
    expect(labelsOf(card())).toEqual(['Diff', 'Revise', 'Discard']);
    expect(await jeeves.ask(`/push 1 ${task().change.commit} +9`)).toContain('nothing was pushed');
    expect(Object.keys(shop.branches())).toEqual(['main']);
    expect(JSON.stringify([jeeves.replies, task().change.obstacles])).not.toContain(KEY);
  });

  it('that Revise takes out is in no commit of the push', async () => {
    const { shop, jeeves, fix } = await setUp(WITH_KEY);
    await fix(FIXES_CART, run('echo $SHOP_KEY > debug.txt'), ...WILL_NOT_MEND);

    jeeves.gemini.script(run('rm debug.txt'), 'Allow an order without a coupon');
    await jeeves.tap('Revise');
    expect(jeeves.gemini.requests.at(-1).userText).toContain('`debug.txt` adds a secret');
    await jeeves.tap('Push');
    expect(git(shop.remote, 'rev-list', '--count', `main..${BRANCH}`)).toBe('1');
    expect(shop.published()).not.toMatch(/a-live-key|debug\.txt/);
  });

  it('that became known after the card was made stops the push', async () => {
    const { shop, jeeves, card, fix } = await setUp(UNTESTED);
    await fix(writeFile('debug.txt', KEY), 'Add notes');
    await jeeves.say(`/secret SHOP_KEY ${KEY}`);

    await jeeves.tap('Push');
    expect(labelsOf(card())).toContain('Revise');
    expect(shop.published()).not.toContain(KEY);
  });

  it('in an earlier round or a message of a task in the first stored format stays home', async () => {
    const { shop, jeeves, task, fix, revise } = await setUp(WITH_KEY);
    await fix(FIXES_CART, run('echo $SHOP_KEY > debug.txt'), ...WILL_NOT_MEND);
    const tainted = task().change.commit;
    await revise(run('rm debug.txt'), 'Tidy up');
    // That format has a commit for each round, and knows nothing of the remote.
    const commits = new TaskCommits(jeeves.services.workspace, task());
    const tree = await commits.treeOf(task().change.commit);
    const commit = await commits.commit(tree, [tainted], `Help ${CUSTOMER}\n\nJeeves-Task: 1\n`);
    const change = { ...task().change, commit, work: commit };
    new Tasks(jeeves.services).save({ ...task(), change, after: undefined });

    expect(await jeeves.ask(`/push 1 ${commit}`)).toContain('nothing was pushed');
    await jeeves.tap('Push');
    expect(git(shop.remote, 'log', '--format=%B', `main..${BRANCH}`)).toBe(
      'Fix the cart\n\nHelp REDACTED\n\nJeeves-Task: 1',
    );
    expect(shop.published()).not.toContain(KEY);
  });

  it('of a committed .env may not be copied into code, and Diff does not show that file', async () => {
    const { shop, fix, diff } = await setUp(WITH_KEY);
    publish(shop, { '.env': `SHOP_KEY=${KEY}\nHOST=inner-db\n` });

    const command = 'echo $SHOP_KEY > key.js; sed -i s/inner/other/ .env';
    expect(await fix(run(command), ...WILL_NOT_MEND)).toContain('`key.js` adds a secret');
    expect(await diff()).toMatch(/^-\[secret 2\]\n\+\[secret 3\]$/m);
  });
});

describe('what is no secret does not stop a push', () => {
  it("a word or a fixture that the project's code holds already", async () => {
    const { shop, jeeves, fix } = await setUp(UNTESTED);
    publish(shop, { 'db.js': `'postgres://localhost/shop'; '${TOKEN}';\n` });
    await jeeves.say('/secret DB_PASSWORD postgres');

    const code = `'postgres://shop:postgres@localhost/other'; '${TOKEN}';`;
    expect(await fix(writeFile('other.js', code), 'Add a database')).not.toContain('⛔');
    await jeeves.tap('Push');
    expect(git(shop.remote, 'show', `${BRANCH}:other.js`)).toBe(code);
  });

  it('a made-up credential in a test, which the card points out', async () => {
    const { shop, jeeves, fix } = await setUp(UNTESTED);

    expect(await fix(writeFile('test/auth.js', `'${TOKEN}'`), 'Test the login')).toContain(
      '`test/auth.js` adds what looks like a credential',
    );
    await jeeves.tap('Push');
    expect(shop.branches()).toHaveProperty([BRANCH]);
  });
});

describe('a mask', () => {
  const settings = (value) => `const key = '${value}';\n`;
  // A command that spells the mask out is refused before it runs, so this one puts it together.
  const OVERWRITES = run(
    `word=secret; cat > settings.js <<END\n${settings('[$word]')}// Checked\nEND`,
  );

  it('over a real value cannot be pushed, and Diff shows the change', async () => {
    const { shop, jeeves, task, fix, diff } = await setUp(WITH_KEY);
    publish(shop, { 'settings.js': settings(KEY) });

    expect(await fix(OVERWRITES, ...WILL_NOT_MEND)).toContain('`settings.js` has the mask');
    expect(await diff()).toContain(`-${settings('[secret 1]')}+${settings('[secret]')}`);
    await jeeves.say(`/push 1 ${task().change.commit}`);
    expect(shop.published()).not.toContain('[secret]');
  });

  it('is mended by the model before the owner sees a card', async () => {
    const { shop, jeeves, fix } = await setUp(WITH_KEY);
    publish(shop, { 'settings.js': settings(KEY) });

    const mends = run('git checkout origin/live -- settings.js && echo // Checked >> settings.js');
    expect(await fix(OVERWRITES, 'Check it', mends, 'Note the check')).not.toContain('⛔');
    expect(jeeves.gemini.requests.at(-1).userText).toContain('`settings.js` has the mask');
    await jeeves.tap('Push');
    expect(git(shop.remote, 'show', `${BRANCH}:settings.js`)).toBe(`${settings(KEY)}// Checked`);
  });

  it('never makes two passwords look alike in Diff', async () => {
    const { shop, fix, diff } = await setUp(UNTESTED);
    publish(shop, { 'test/db.js': settings('postgres://shop:Xk29vLq81z@db/shop') });

    await fix(run('sed -i s/Xk29/Yw47/ test/db.js'), 'Change the fixture');
    expect(await diff()).toMatch(/^-.*shop:\[secret 1\]@db.*\n\+.*shop:\[secret 2\]@db/m);
  });
});

describe("a customer's address", () => {
  const addsTest = (address) => writeFile('test/mail.js', `send('${address}');\n`);

  it("from the project's log cannot be pushed, and a made-up one can", async () => {
    const { shop, jeeves, fix, revise } = await setUp({
      project: { commands: {}, logPatterns: ['logs/*.log'] },
    });
    writeFiles(shop.folder, { 'logs/app.log': `ERROR no coupon for ${CUSTOMER.toUpperCase()}\n` });

    expect(await fix(addsTest(CUSTOMER), ...WILL_NOT_MEND)).toContain('e-mail address from a log');
    expect(await revise(addsTest('someone@example.com'), 'Test mail')).not.toContain('e-mail');
    await jeeves.tap('Push');
    expect(shop.published()).toContain('someone@example.com');
    expect(shop.published()).not.toContain(CUSTOMER);
  });

  it('from the incident cannot be pushed when its log has gone', async () => {
    const { jeeves } = await setUp(UNTESTED);
    const fault = {
      subject: { project: 'shop' },
      source: 'log-errors',
      key: 'k',
      title: 'No coupon',
    };
    const sample = `No coupon for ${CUSTOMER}`;
    jeeves.services.incidents.report({ ...fault, sample });

    jeeves.gemini.script(addsTest(CUSTOMER), ...WILL_NOT_MEND);
    expect(await jeeves.ask('/fix shop #1')).toContain('e-mail address from a log');
  });

  it('is in no commit message or pull request, and Diff shows all of both first', async () => {
    const { shop, jeeves, github, fix, diff } = await setUp({
      ...WITH_KEY,
      onGitHub: true,
      env: { SHOP_KEY: KEY },
    });
    const story = Array.from({ length: 30 }, (_, index) => `Line ${index} of a long story.`);
    const ending = `Seen for ${CUSTOMER} with ${KEY} and password=Xk29vLq81z`;
    await fix(FIXES_CART, ['Fix the cart', '', ...story, ending].join('\n'));

    const shown = (await diff()).replace(/^ {4}/gm, '');
    await jeeves.tap('Push');
    const message = git(shop.remote, 'log', '-1', '--format=%B', BRANCH);
    expect(message).toContain('Seen for REDACTED with REDACTED and password=REDACTED');
    const [{ title, body }] = github.pulls;
    for (const text of [message, title, body]) expect(shown).toContain(text);
    expect(body).not.toMatch(/maria|a-live-key|Xk29|\[secret/);
  });
});
