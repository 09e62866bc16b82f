// Only the owner moves, stops or mutes alerts.
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { describe, expect, it } from 'vitest';
import { GROUP, startCompany } from './company.ts';

const alertsIn = (person) => person.texts.filter((text) => text.includes('checkout failed'));

describe("a guest's /switch", () => {
  it('talks to the project, and moves no alerts', async () => {
    const { s, guestInGroup, logError } = await startCompany();

    for (const person of [s.guest, guestInGroup]) {
      expect((await s.say('/switch shop', person))[0]).toContain('Alerts stay');
      await s.say('Hello', person);
      expect(s.gemini.requests.at(-1).toolNames).not.toContain('agent_ask');
    }
    await s.restart();
    await logError();

    expect([s.owner, s.guest, guestInGroup].map((one) => alertsIn(one).length)).toEqual([1, 0, 0]);
  });

  it('does not undo where the owner sent them', async () => {
    const { s, ownerInGroup, guestInGroup, logError } = await startCompany();
    await s.say('/switch shop', ownerInGroup);
    await s.say('/switch main', guestInGroup);
    await logError();

    expect([s.owner, ownerInGroup].map((one) => alertsIn(one).length)).toEqual([0, 1]);
  });
});

it("the owner's /switch says where alerts land, and an open incident's card follows them", async () => {
  const { s, ownerInGroup, logError } = await startCompany();
  expect((await s.say('/switch shop', ownerInGroup))[0]).toContain('alerts of shop land here');
  await logError();

  expect((await s.say('/switch main', ownerInGroup))[0]).toContain('land in your private chat');
  const group = ownerInGroup.screen();
  await logError();

  expect(alertsIn(s.owner)).toHaveLength(1);
  expect(ownerInGroup.screen()).toBe(group);
});

it('a guest cannot stop, mute, unmute or redirect them, by a command or by a tap', async () => {
  const { s, ownerInGroup, guestInGroup, logError } = await startCompany();
  const refused = ['Only the owner can do that.'];
  await s.say('/switch shop', ownerInGroup);
  await logError();

  expect(await s.tap('Mute', guestInGroup)).toEqual(refused);
  for (const command of ['/unwatch shop', '/mute 1', '/unmute 1', '/alerts shop']) {
    expect(await s.say(command, s.guest), command).toEqual(refused);
  }
  expect((await s.say('/incidents'))[0]).toContain('1 open incident');
});

it("the owner's /mute in private shows on the card in the group", async () => {
  const { s, ownerInGroup, logError } = await startCompany();
  await s.say('/switch shop', ownerInGroup);
  await logError();

  expect(await s.say('/mute 1')).toEqual(['Incident #1 is muted.']);
  expect(ownerInGroup.screen()).toContain('[Unmute]');
});

it.each([
  ['agents_update', { watch: false }],
  ['agents_update', { logPatterns: [] }],
  ['agents_update', { logPatterns: [{ pattern: 'nothing.log', format: 'plain' }] }],
  ['agents_update', { statusFile: 'app.log' }],
  ['agents_remove', {}],
])("a guest's model needs the owner's approval for %s %j", async (tool, input) => {
  const project = { statusFile: 'README.md', statusMaxAge: '3650d' };
  const { s, attempt, logError } = await startCompany({ project });

  await attempt(s.guest, tool, { agentId: 'shop', ...input });
  await s.tap('Deny');
  await logError();

  expect(alertsIn(s.owner)).toHaveLength(1);
});

describe('a binding that the first release stored', () => {
  async function upgradeWith(conversation: string) {
    const company = await startCompany();
    const { s } = company;
    await s.shutDown();
    const database = new DatabaseSync(join(s.workDir, 'state/jeeves.db'));
    database.exec(`DELETE FROM settings WHERE name = 'alert-routes';
      INSERT OR REPLACE INTO settings VALUES ('bindings', '{"${conversation}":"shop"}')`);
    database.close();

    await s.restart();
    await s.restart();
    return { ...company, notices: s.owner.texts.filter((text) => text.includes('who moved')) };
  }

  it('in a group goes on talking, while its alerts come home with one word and a way back', async () => {
    const { s, notices, ownerInGroup, logError } = await upgradeWith(`telegram-${GROUP}`);
    expect(notices).toEqual([expect.stringContaining(`shop: group ${GROUP}`)]);
    expect(await s.say('Hello', ownerInGroup)).toEqual(['Very good.']);
    await logError();
    expect([s.owner, ownerInGroup].map((one) => alertsIn(one).length)).toEqual([1, 0]);

    await s.tap('Send shop back there');
    await logError();
    expect(alertsIn(ownerInGroup)).toHaveLength(1);
  });

  it("in a topic of the owner's private chat keeps its alerts", async () => {
    const { s, notices, logError } = await upgradeWith('telegram-1001-topic-4');
    const topic = s.telegram.person({ topic: 4 });
    await logError();

    expect(notices).toEqual([]);
    expect(alertsIn(topic)).toHaveLength(1);
  });
});
