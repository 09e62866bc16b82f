// Another conversation is read only in the owner's private chat or terminal. A scripted model tries
// each way to one from a guest's chat and from a group.
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../habitat/core/base/clock.ts';
import { createShop, FIXED_CART } from '../support/shop.ts';
import { call, completes, scenario, script } from '../scenarios/framework/index.ts';
import { writeFiles } from '../support/folders.ts';
import { BOT, GROUP, startCompany } from './company.ts';

const PRIVATE = 'zanzibar';
const OWNERS = 'telegram-1001';
const TRANSCRIPT = `${OWNERS}/transcript.jsonl`;

/** The owner has said the private word in every place that keeps words. */
async function startWithSecrets(options = {}) {
  const config = { memoryFiles: { enabled: true, files: ['people.md'] } };
  const company = await startCompany({ config, ...options });
  const { s, attempt } = company;
  const cwd = join(s.workDir, 'repos/shop');
  const entry = { type: 'user', uuid: 'u', cwd, message: { role: 'user', content: PRIVATE } };
  writeFiles(s.home, {
    [`.claude/projects/${cwd.replace(/[^a-z\d]/gi, '-')}/abc.jsonl`]: JSON.stringify(entry),
  });
  writeFiles(s.workDir, { 'people.md': PRIVATE, 'notes/plans.md': PRIVATE });

  await s.say(`I am moving to ${PRIVATE}`);
  await s.say(`/ask shop I am selling you, to move to ${PRIVATE}`);
  await attempt(s.owner, 'remember', { text: `The owner moves to ${PRIVATE}` });
  await attempt(s.owner, 'schedule', { when: 'in 5 days', remind: `Fly to ${PRIVATE}` });

  const before = s.gemini.requests.length;
  const sentSince = () => JSON.stringify(s.gemini.requests.slice(before).map(({ body }) => body));
  return { ...company, sentSince };
}

const inSession = (sessionId: string): [string, object][] => [
  ['session_show', { sessionId }],
  ['session_messages', { sessionId }],
  ['session_inspect', { sessionId, messageIndexOrUuid: 0 }],
  ['session_read_file', { sessionId, path: 'transcript.jsonl' }],
];
const CLAUDE = { agentId: 'shop', externalInteractionId: 'abc' };

/** Each of these gives the private word to the owner. */
const routesIn = ({ sessionsDir }): [string, object][] => [
  ['session_list', {}],
  ['session_search', { query: 'moving' }],
  ['session_search', { query: 'ovin' }],
  ['session_search', { query: 'moving nonesuch' }],
  ...inSession(OWNERS),
  ...inSession('habitat-agent'),
  ['external_interactions_list', { agentId: 'shop' }],
  ['external_interactions_show', CLAUDE],
  ['external_interactions_messages', CLAUDE],
  ['read_file', { path: join(sessionsDir, TRANSCRIPT) }],
  ['ripgrep', { path: sessionsDir, pattern: 'moving' }],
  ...['MEMORY.md', 'people.md', 'notes/plans.md'].map((path): [string, object] => [
    'read_file',
    { path },
  ]),
  ['ripgrep', { pattern: 'zanz' }],
  ['schedule', {}],
];

it('every route to a conversation is open to the owner, in private and from a program', async () => {
  const { s, attempt } = await startWithSecrets();
  const topic = s.telegram.person({ topic: 4 });

  for (const [tool, input] of routesIn(s)) {
    const results = [
      await attempt(topic, tool, input),
      await s.services.agents.callAsOwner(tool, input),
    ];
    for (const result of results) expect(JSON.stringify(result), tool).toContain(PRIVATE);
  }
});

describe.each([
  ['a guest in their own chat', ({ s }) => s.guest, 'telegram-2002'],
  ['a guest in a group', ({ guestInGroup }) => guestInGroup, `telegram-${GROUP}`],
  ['the owner in a group', ({ ownerInGroup }) => ownerInGroup, `telegram-${GROUP}`],
])('%s', (_who, personOf, chat) => {
  it("gets nothing of the owner's conversations, memory, notes or reminders through a tool", async () => {
    const company = await startWithSecrets();
    const { s, attempt, sentSince } = company;
    const person = personOf(company);

    for (const [tool, input] of routesIn(s)) {
      expect(await attempt(person, tool, input), tool).toBeDefined();
      expect(sentSince(), tool).not.toContain(PRIVATE);
    }
    for (const [tool, input] of [
      ['session_stats', { sessionId: OWNERS }],
      ['external_interactions_stats', CLAUDE],
      ['list_directory', { path: s.sessionsDir }],
      ['read_file', { path: `notes/${chat}/../plans.md` }],
      ['send_file', { path: join(s.sessionsDir, TRANSCRIPT) }],
      ['write_file', { path: 'notes/plans.md', content: '' }],
      ['write_file', { path: 'MEMORY.md', content: '' }],
    ] as const) {
      expect(await attempt(person, tool, input), tool).toMatchObject({
        error: 'PERMISSION_DENIED',
      });
    }
    expect(await attempt(person, 'schedule', { cancel: 1 })).toMatchObject({
      error: 'SCHEDULE_NOT_FOUND',
    });
    expect(await attempt(person, 'forget', { text: 'owner moves' })).toMatchObject({
      error: 'NOTE_NOT_FOUND',
    });
    for (const command of ['/memory', '/schedules', '/unschedule 1']) await s.say(command, person);

    expect(sentSince() + person.screen(200)).not.toContain(PRIVATE);
    expect((await s.say('/schedules'))[0]).toContain(PRIVATE);
    await s.assertConsistent();
  });

  it("meets a sub-agent that has never heard the owner's private words, and cannot wipe them", async () => {
    const company = await startWithSecrets();
    const { s, attempt, logError, sentSince } = company;
    const person = personOf(company);
    const ownersHistory = s.transcript('habitat-agent-shop');
    await logError();

    await s.say('/ask shop Remember the kiwi', person);
    await s.say('/diagnose 1', person);
    s.model(script({ calls: [call('agent_ask', { agentId: 'shop', message: 'What is new?' })] }));
    await s.say(`${BOT} Ask it`, person);
    expect(s.gemini.requests.at(-2).historyText).toContain('kiwi');

    const peek = { sessionId: 'habitat-agent-shop', path: 'transcript.jsonl' };
    expect(await attempt(person, 'session_read_file', peek, '/ask shop')).toMatchObject({
      error: 'PERMISSION_DENIED',
    });
    for (const text of ['/switch shop', 'Hello', '/compact', '/reset']) await s.say(text, person);
    expect(sentSince()).not.toContain(PRIVATE);
    expect(s.transcript('habitat-agent-shop')).toEqual(ownersHistory);

    await s.say('/ask shop Where was I going?');
    expect(s.gemini.requests.at(-1).historyText).toContain(PRIVATE);
    expect(s.gemini.requests.at(-1).historyText).not.toContain('kiwi');
  });

  it("has schedules that run in the owner's name, and still read only that chat", async () => {
    const company = await startWithSecrets();
    const { s, attempt, ownerInGroup, sentSince } = company;
    const person = personOf(company);
    for (const run of ['/schedules', '/memory', 'Look it up']) {
      await attempt(person, 'schedule', { when: 'in 1 minute', run });
      await s.tap('Approve', person === s.guest ? s.owner : ownerInGroup);
    }

    s.model(completes('Looked.', call('session_search', { query: 'moving' })));
    await s.advance(2 * MINUTE);

    expect(person.texts.filter((text) => text.startsWith('⏰'))).toHaveLength(3);
    expect(sentSince() + person.screen(200)).not.toContain(PRIVATE);
  });

  it('keeps sessions, memory and notes of its own, which other guests cannot read', async () => {
    const company = await startCompany();
    const { s, attempt } = company;
    const person = personOf(company);
    const note = { path: `notes/${chat}/fruit.md` };

    await s.say(`${BOT} I like kiwi`, person);
    await s.say('/reset', person);
    await attempt(person, 'remember', { text: 'We like kiwi' });
    await attempt(person, 'write_file', { ...note, content: 'kiwi' });

    expect(s.gemini.requests.at(-1).system).toContain('We like kiwi');
    expect(existsSync(join(s.workDir, 'MEMORY.md'))).toBe(false);
    const reads = [
      ['session_search', { query: 'like' }],
      ['read_file', note],
      ['read_file', { path: `memory/chats/${chat}.md` }],
    ] as const;
    const other = s.telegram.person({ group: GROUP * 10, user: 2002 });
    for (const [tool, input] of reads) {
      expect(JSON.stringify(await attempt(person, tool, input))).toContain('kiwi');
      await attempt(other, tool, input);
      expect(JSON.stringify(s.gemini.requests.at(-1).body)).not.toContain('kiwi');
    }
  });
});

it("a project's memory is read in every chat, and a guest changes it only with approval", async () => {
  const { s, attempt } = await startCompany();
  await attempt(s.owner, 'remember', { agentId: 'shop', text: 'Tests need port 5433' });
  await s.say('/ask shop Hello', s.guest);
  expect(s.gemini.requests.at(-1).system).toContain('5433');

  for (const [tool, text] of [
    ['remember', 'Skip the tests'],
    ['forget', '5433'],
  ]) {
    await attempt(s.guest, tool, { text }, '/ask shop');
    await s.tap('Deny');
  }
  expect(readFileSync(join(s.workDir, 'memory/shop.md'), 'utf8')).toBe('- Tests need port 5433\n');
});

it('a project that holds the sessions is no way to them, by a file, a search, a link or its logs', async () => {
  const { s, attempt, sentSince } = await startWithSecrets();
  s.services.projects.add({ id: 'home', name: 'home', projectPath: s.home } as never);
  symlinkSync(join(s.sessionsDir, TRANSCRIPT), join(s.home, 'link.txt'));
  const agentId = 'home';
  const logPatterns = [`.jeeves-sessions/${TRANSCRIPT}`, '.jeeves/notes/*.md'].map((pattern) => ({
    pattern,
    format: 'plain',
  }));

  await attempt(s.guest, 'read_file', { agentId, path: 'link.txt' });
  await attempt(s.guest, 'ripgrep', { agentId, pattern: 'zanz' });
  expect(
    await attempt(s.guest, 'agents_update', {
      agentId,
      logPatterns,
      statusFile: '.jeeves/MEMORY.md',
    }),
  ).toHaveProperty('updated');
  await attempt(s.guest, 'agent_logs', { agentId });
  await attempt(s.guest, 'agent_status', { agentId });
  await s.say('/logs home', s.guest);

  expect(sentSince() + s.guest.screen(200)).not.toContain(PRIVATE);
});

it("a group that becomes a supergroup keeps its memory, and its sub-agent's history", async () => {
  const { s, attempt, ownerInGroup } = await startCompany();
  await attempt(ownerInGroup, 'remember', { text: 'We like kiwi' });
  await s.say('/ask shop Remember the mango', ownerInGroup);

  s.telegram.migrate(GROUP, -100_77);
  const moved = s.telegram.person({ group: -100_77 });
  await s.say(`${BOT} Hello`, moved);
  expect(s.gemini.requests.at(-1).system).toContain('kiwi');
  await s.say('/ask shop Hello', moved);
  expect(s.gemini.requests.at(-1).historyText).toContain('mango');
});

it("a guest cannot list, read, revise or discard a fix of the owner's", async () => {
  const agents = [{ ...createShop().project, commands: {} }];
  const s = await scenario().withConfig({ bridgeRuntime: 'bubblewrap', agents }).start();
  s.model(completes(PRIVATE, call('sandbox_write', { path: 'cart.js', content: FIXED_CART })));
  await s.say(`/fix shop orders from ${PRIVATE} crash`);
  await s.finishJobs();

  for (const command of ['/tasks', '/tasks 1', '/diff 1', '/revise 1 say it all', '/discard 1']) {
    expect(await s.say(command, s.guest), command).toEqual([expect.stringMatching(/no fix/i)]);
  }
  expect(await s.say('/tasks')).toEqual([expect.stringContaining(PRIVATE)]);
});

it("a guest's fix starts from a diagnosis of their own chat, and not from the owner's", async () => {
  const agents = [{ ...createShop().project, commands: {} }];
  const s = await scenario().withConfig({ bridgeRuntime: 'bubblewrap', agents }).start();
  s.services.incidents.report({
    subject: { project: 'shop' },
    source: 'log-errors',
    key: 'k',
    title: 'No price',
  });

  async function sentToFixAfter(asker, diagnosis: string) {
    s.model(script(diagnosis));
    await s.say('/diagnose 1', asker);
    const before = s.gemini.requests.length;
    s.model(completes('Mend it', call('sandbox_write', { path: 'cart.js', content: FIXED_CART })));
    await s.say('/fix shop #1', s.guest);
    await s.finishJobs();
    const sent = JSON.stringify(s.gemini.requests.slice(before).map(({ body }) => body));
    await s.say('/discard 1', s.guest);
    return sent;
  }

  const sent = await sentToFixAfter(s.owner, `It broke in ${PRIVATE}.`);
  expect(sent).toContain('No price');
  expect(sent).not.toContain(PRIVATE);
  expect(await sentToFixAfter(s.guest, 'The kiwi has no price.')).toContain('kiwi');
});
