import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { DAY } from '../../../habitat/core/base/clock.ts';
import { openServices } from '../../../habitat/habitat.ts';
import { CHAT, createJeeves } from '../../support/habitat.ts';

const PROJECTS = {
  config: {
    agents: [
      { id: 'api', projectPath: 'api' },
      { id: 'blog', name: 'My Blog', projectPath: 'blog' },
    ],
  },
  files: { 'api/README.md': '# API', 'blog/README.md': '# Blog' },
  gemini: {
    respond: ({ system, userText }) =>
      `${/agent for ([\w ]+)/.exec(system)?.[1] ?? 'Jeeves'}: ${userText}`,
  },
};

describe('a command that takes a project', () => {
  it.each([
    '/ask blog why?',
    '/ASK Blog why?',
    '/ask my blog: why?',
    '/ask@some_bot  "My Blog"\nwhy?',
  ])('finds it in %j', async (text) => {
    expect(await (await createJeeves(PROJECTS)).ask(text)).toBe('My Blog: why?');
  });

  it.each([
    ['/ask', 'Which project?', ['/ask api', '/ask blog']],
    ['/logs 50', 'Which project?', ['/logs api 50', '/logs blog 50']],
    [
      '/ask what is going on',
      'Which project?',
      ['/ask api what is going on', '/ask blog what is going on'],
    ],
    ['/logs aip 5', 'Did you mean api?', ['/logs api 5']],
    ['/logs shop', 'no project “shop”', ['/logs api', '/logs blog']],
  ])('offers buttons for %j', async (text, said, commands) => {
    const [reply] = await (await createJeeves(PROJECTS)).say(text);

    expect(reply.text).toContain(said);
    expect(reply.buttons.flat().map(({ command }) => command)).toEqual(commands);
  });
});

describe('/switch', () => {
  it("sends messages to the project's agent and its alerts here, until it is undone", async () => {
    const jeeves = await createJeeves(PROJECTS);
    const topic = { conversation: 'telegram-1-topic-5' };
    await jeeves.say('/switch api', topic);
    await jeeves.restart();

    expect(await jeeves.ask('hi', topic)).toBe('api: hi');
    expect(await jeeves.ask('hi')).toBe('Jeeves: hi');
    expect(['api', 'blog'].map((id) => jeeves.services.conversations.alertsFor(id))).toEqual([
      topic.conversation,
      CHAT,
    ]);

    await jeeves.say('/switch main', topic);
    expect(await jeeves.ask('hi', topic)).toBe('Jeeves: hi');
  });

  it('takes effect between the messages around it, however fast they come', async () => {
    const jeeves = await createJeeves(PROJECTS);
    for (const text of ['one', '/switch api', 'two']) jeeves.send(text);
    await jeeves.idle();

    const texts = jeeves.replies.map(({ text }) => text);
    expect(texts.filter((text) => !text.includes('now go to'))).toEqual([
      'Jeeves: one',
      'api: two',
    ]);
  });
});

describe('what comes in', () => {
  it('is no command when it begins with a path', async () => {
    expect(await (await createJeeves(PROJECTS)).ask('/var/log is full')).toBe(
      'Jeeves: /var/log is full',
    );
  });

  it('gets a suggestion for a mistyped command, whose arguments are not stored', async () => {
    const jeeves = await createJeeves();

    expect(await jeeves.ask('/secrte TOKEN swordfish-42')).toContain('Did you mean /secret?');
    expect(JSON.stringify(jeeves.services.database.all('SELECT * FROM inbox'))).not.toContain(
      'swordfish',
    );
  });

  it('is refused when it is too long, and so is a queue', async () => {
    const jeeves = await createJeeves({ gemini: { respond: () => ({ cut: 'stall' }) } });
    expect(await jeeves.ask('x'.repeat(200_001))).toContain('over 200,000 characters');

    const accepted = Array.from({ length: 201 }, (_, n) => jeeves.send(`${n}`));
    expect(accepted.filter(({ id }) => id)).toHaveLength(200);
    expect(await jeeves.ask('/stop')).toMatch(/200 messages are waiting.*Stopped/s);
  });

  it('goes on with the last good config while it is broken, and says so once', async () => {
    const jeeves = await createJeeves(PROJECTS);
    const path = join(jeeves.workDir, 'config.json');
    writeFileSync(path, '{\n"agents": [\noops');

    expect(await jeeves.ask('/ask api hi')).toMatch(/line 3.*api: hi/s);
    expect(await jeeves.ask('/ask api hi')).toBe('api: hi');
    expect(readFileSync(path, 'utf8')).toContain('oops');
  });

  it('explains a sessions dir that cannot be written to', async () => {
    const jeeves = await createJeeves(PROJECTS);
    writeFileSync(join(jeeves.sessionsDir, CHAT), 'a file where a folder belongs');

    expect(await jeeves.ask('hi')).toMatch(/Cannot write to .*telegram-1.*permissions/);
  });
});

describe('a command that is not safe to repeat', () => {
  it('is not run again after a restart, and says so', async () => {
    const started = Promise.withResolvers();
    let runs = 0;
    const run = () => new Promise(() => started.resolve(++runs));
    const commands = [{ name: 'launch', description: '', effect: 'once', run }];
    const jeeves = await createJeeves({ features: [{ commands }] });
    jeeves.send('/launch');
    await started.promise;

    await jeeves.restart();
    await jeeves.idle();

    expect(runs).toBe(1);
    expect(jeeves.replies).toMatchObject([
      { text: expect.stringContaining('cannot tell whether') },
    ]);
  });
});

describe('two processes on one work dir', () => {
  it("cannot serve one channel, and the second's posts reach the first's chat", async () => {
    const jeeves = await createJeeves();
    const second = openServices({ workDir: jeeves.workDir, env: { HOME: jeeves.home } });

    expect(() => second.conversations.open({ name: 'telegram', deliver() {} })).toThrow(
      /Another Jeeves bot/,
    );
    second.conversations.post(CHAT, 'From the terminal.');
    await second.close();
    await jeeves.clock.advance(5000);

    expect(jeeves.replies).toMatchObject([{ text: 'From the terminal.' }]);
  });
});

describe('pruning', () => {
  it('deletes what is old and done, and keeps what still waits', async () => {
    const jeeves = await createJeeves({ ...PROJECTS, background: true });
    const count = (table) => jeeves.services.database.all(`SELECT 1 FROM ${table}`).length;
    jeeves.gemini.script({ calls: [{ name: 'current_time' }] });
    await jeeves.ask('time?');
    jeeves.services.conversations.outbox.add({
      channel: 'cli-x',
      conversation: 'cli-x',
      reply: { text: 'Unread' },
    });
    expect(['inbox', 'outbox', 'calls'].map(count)).toEqual([1, 2, 1]);

    jeeves.clock.jump(8 * DAY);
    await jeeves.clock.advance(0);
    expect(['inbox', 'outbox', 'calls'].map(count)).toEqual([0, 1, 1]);

    jeeves.clock.jump(23 * DAY);
    await jeeves.clock.advance(0);
    expect(['inbox', 'outbox', 'calls'].map(count)).toEqual([0, 0, 0]);

    expect(count('usage')).toBe(2);
    jeeves.clock.jump(370 * DAY);
    await jeeves.clock.advance(0);
    expect(count('usage')).toBe(0);
  });
});
