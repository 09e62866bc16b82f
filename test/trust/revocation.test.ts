// Once someone has lost access, nothing more goes to a chat that they are known to read.
import { expect, it, onTestFinished } from 'vitest';
import { MINUTE } from '../../habitat/core/base/clock.ts';
import { call, GUEST_ID, once, scenario, script, silent } from '../scenarios/framework/index.ts';
import { writeFiles } from '../support/folders.ts';
import { BOT, GROUP, startCompany } from './company.ts';

const REVOKE = `/revoke ${GUEST_ID}`;

/** The owner has sent the alerts to a group in which the guest writes too. */
async function startWithTeam() {
  const company = await startCompany();
  await company.s.say('/status', company.guestInGroup);
  await company.s.say('/switch shop', company.ownerInGroup);
  return company;
}

it('alerts come home with a word to the owner, and old cards in the group stay as they are', async () => {
  const { s, ownerInGroup, logError } = await startWithTeam();
  await logError();
  const group = ownerInGroup.screen();

  expect(await s.say(REVOKE)).toEqual([
    expect.stringMatching(/no longer has access.*group -77.*alerts of shop come to you/s),
  ]);
  await s.restart();
  await logError();
  await logError('payment refused');

  expect(ownerInGroup.screen()).toBe(group);
  expect(s.owner.screen(200)).toMatch(/checkout failed.*payment refused/s);
  await s.assertConsistent();
});

it.each([0, 1, 2, 3, 4, 5])(
  'the owner hears of it though killed after %i writes',
  async (writes) => {
    const { s } = await startWithTeam();
    s.killAfterWrites(writes);
    await s.say(REVOKE);
    await s.restart();

    expect(s.owner.texts.at(-1)).toContain('alerts of shop come to you');
    await s.assertConsistent();
  },
);

it('an alert that was waiting for the group goes to the owner', async () => {
  const { s, ownerInGroup, logError } = await startWithTeam();
  const group = ownerInGroup.screen();
  s.telegram.fail({ kind: 'flood', method: 'sendMessage', times: 1, retryAfter: 120 });
  await logError();

  await s.say(REVOKE);
  await s.advance(3 * MINUTE);

  expect(ownerInGroup.screen()).toBe(group);
  expect(s.owner.screen(200)).toContain('checkout failed');
});

it.each([
  ['private chat', (s) => s.guest],
  ['topic of their private chat', (s) => s.telegram.person({ user: GUEST_ID, topic: 3 })],
  ['topic of a group', (s) => s.telegram.person({ user: GUEST_ID, group: GROUP, topic: 3 })],
])('the work, approvals and schedules of a %s end or pause', async (_where, personOf) => {
  const { s, attempt } = await startCompany();
  const person = personOf(s);
  await attempt(person, 'schedule', { when: 'in 2 minutes', remind: 'Water the plants' });
  s.model(script({ calls: [call('deploy', { mark: 'a' })] }));
  await s.say(`${BOT} Deploy`, person);
  s.model(once(silent()));
  await s.say(`${BOT} Think`, person);
  await s.say('/ask shop And then this', person);
  const [screen, requests] = [person.screen(), s.gemini.requests.length];

  expect((await s.say(REVOKE)).join()).toContain('cancelled 3 requests');
  await s.advance(5 * MINUTE);

  expect(person.screen()).toBe(screen);
  expect(s.gemini.requests).toHaveLength(requests);
  expect((await s.say('/schedules'))[0]).toMatch(/Water the plants.*Paused/s);
  await s.assertConsistent();

  await s.say(`/allow ${GUEST_ID}`);
  await s.say('/status', person);
  await s.advance(MINUTE);
  expect(person.texts.at(-1)).toContain('Water the plants');
});

it('sent in the group, it is answered there, and the rest is said in private', async () => {
  const { s, ownerInGroup } = await startWithTeam();

  expect(await s.say(REVOKE, ownerInGroup)).toEqual([`User ${GUEST_ID} no longer has access.`]);
  expect(s.owner.texts.at(-1)).toContain('alerts of shop come to you');
});

it('a group is served again when the owner writes there, but its alerts stay home', async () => {
  const { s, ownerInGroup, logError } = await startWithTeam();
  await s.say(REVOKE);

  expect(await s.say(`${BOT} Hello`, ownerInGroup)).toEqual(['Very good.']);
  await logError();
  expect(ownerInGroup.texts.at(-1)).toBe('Very good.');
});

it('a group in which the guest was never seen keeps its alerts, and the owner is offered them', async () => {
  const { s, ownerInGroup, logError } = await startCompany();
  await s.say('/switch shop', ownerInGroup);

  expect((await s.say(REVOKE))[0]).toContain(`shop still go to chat ${GROUP}`);
  await logError();
  expect(ownerInGroup.texts.at(-1)).toContain('checkout failed');

  await s.tap('Bring shop here');
  await logError('payment refused');
  expect(ownerInGroup.screen(200)).not.toContain('payment refused');
});

it('a group from before Jeeves kept track of who writes there is closed too', async () => {
  const { s, attempt, guestInGroup } = await startCompany();
  await attempt(guestInGroup, 'schedule', { when: 'in 2 minutes', remind: 'Water the plants' });
  s.services.database.run("DELETE FROM settings WHERE name GLOB 'chat:*'");

  await s.say(REVOKE);
  await s.advance(5 * MINUTE);

  expect(guestInGroup.texts.at(-1)).toBe('Done.');
});

it('a group that has become a supergroup is still known to hold the guest', async () => {
  const { s, logError } = await startWithTeam();
  s.telegram.migrate(GROUP, -100_77);
  const moved = s.telegram.person({ group: -100_77 });
  await s.say('/status', moved);

  await s.say(REVOKE);
  await logError();

  expect(moved.screen(200)).not.toContain('checkout failed');
  expect(s.owner.texts.at(-1)).toContain('checkout failed');
});

it('taking an id out of TELEGRAM_ALLOWED_USERS closes their group as well', async () => {
  const s = scenario().withProject('shop').withEnv({ TELEGRAM_ALLOWED_USERS: undefined }).build();
  const allow = (ids) => writeFiles(s.workDir, { '.env': `TELEGRAM_ALLOWED_USERS=${ids}\n` });
  onTestFinished(() => s.dispose());
  allow(`1001,${GUEST_ID}`);
  await s.restart();
  const group = s.telegram.person({ group: GROUP });
  await s.say('/status', s.telegram.person({ group: GROUP, user: GUEST_ID }));
  await s.say('/switch shop', group);

  allow('1001');
  const { conversations } = s.services;
  conversations.post(conversations.alertsFor('shop'), { text: 'shop is down', card: 'down' });
  await s.settle();

  expect(group.texts).not.toContain('shop is down');
  expect(s.owner.texts).toEqual(['shop is down', expect.stringContaining('come to you again')]);
});
