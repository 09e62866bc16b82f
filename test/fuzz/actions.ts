// All that can happen to Jeeves in a run. Each action acts on the scenario, and notes in the ledger
// what that entitles people to.
import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import type { Answer } from '../../bot/selftest/stand-ins/gemini.ts';
import type { Fault } from '../../bot/selftest/stand-ins/telegram.ts';
import { HOUR, MINUTE, SECOND } from '../../habitat/core/base/clock.ts';
import { ALWAYS, check } from '../scenarios/framework/consistency.ts';
import { GUEST_ID, script, SECRET, STRANGER_ID } from '../scenarios/framework/index.ts';
import type { Scenario } from '../scenarios/framework/scenario.ts';
import { createRepository, git } from '../support/git.ts';
import { AFTER_EACH_STEP } from './invariants.ts';
import { CHATS, GROUP_ID, personIn, UNTOLD, userIn, type ChatName, type Ledger } from './ledger.ts';
import { INTENTS, type Intent } from './puppet.ts';

const COMMANDS = [
  '/status',
  '/logs api',
  '/errors api',
  '/context',
  '/compact',
  '/switch api',
  '/switch main',
  '/watch api',
  '/unwatch api',
  '/incidents',
  '/readiness api',
  '/schedules',
  '/tasks',
];

/** What a guest may try on the owner's alerts. */
const MEDDLING = ['/switch api', '/switch main', '/unwatch api', '/mute 1', '/alerts api'];

const MODEL_FAULTS: Record<string, [Answer, RegExp]> = {
  overloaded: [{ error: 'overloaded' }, /is not answering \(/],
  dropped: [{ text: 'Half an', cut: 'drop' }, /is not answering \(/],
  limited: [{ error: 'rate-limit', retrySeconds: 20 }, /still limiting/],
  quota: [{ error: 'daily-quota' }, /daily quota/],
  stalled: [{ cut: 'stall' }, /went silent/],
  malformed: [{ finish: 'MALFORMED_FUNCTION_CALL' }, /no usable answer/],
  blocked: [{ finish: 'SAFETY' }, /declined/],
  overflow: [{ error: 'overflow' }, /more than Gemini can read/],
};

const TELEGRAM_FAULTS: Fault['kind'][] = [
  'flood',
  'server',
  'offline',
  'drop-before',
  'drop-after',
  'hang',
];

/** A fix needs a sandbox, which is too slow to fuzz, and has scenarios of its own. */
const NOT_TAPPED = /^(Fix|Diagnose|Ask)$/;

const ACTIONS = {
  message(s: Scenario, ledger: Ledger, chat: ChatName, wish: Intent, manner: string) {
    // The owner may read every chat, which would hide a leak among what is allowed.
    const intent = chat === 'owner' && wish === 'snoop' ? 'chat' : wish;
    if (chat === 'guest' && ledger.isRevoking) return;
    ledger.noteUse(chat, userIn(chat));

    const mark = ledger.nextMark();
    const person = personIn(s, chat);
    const lead =
      manner === 'ask' ? '/ask@jeeves_test_bot api ' : chat === 'group' ? '@jeeves_test_bot ' : '';
    const tail =
      { paste: ' lorem'.repeat(600), secret: ` ${SECRET} ${UNTOLD.token}` }[manner] ?? '';

    const messageId = person.send(`${lead}${mark} ${intent}${tail}`).id;
    const updateId = person.lastUpdate.update_id;
    ledger.sent.push({ mark, intent, chat, messageId, updateId, at: s.clock.now() });
    if (manner === 'twice') s.telegram.state.updates.redeliver(person.lastUpdate);
  },

  command(s: Scenario, ledger: Ledger, chat: ChatName, text: string) {
    if (text === '/stop') ledger.excuses.push(/Stopped/);
    if (text === '/reset') ledger.excuses.push(/A fresh start/);
    ledger.noteUse(chat, userIn(chat), text);
    personIn(s, chat).send(text);
  },

  meddle(s: Scenario, ledger: Ledger, inGroup: boolean, text: string) {
    ledger.noteUse(inGroup ? 'group' : 'guest', 'guest');
    s.telegram.person({ group: inGroup ? GROUP_ID : undefined, user: GUEST_ID }).send(text);
  },

  revoke(s: Scenario, ledger: Ledger) {
    ledger.isRevoking = true;
    s.owner.send(`/revoke ${GUEST_ID}`);
  },

  /** `age` counts cards back from the newest. In the group, `who` may be someone else. */
  tap(
    s: Scenario,
    ledger: Ledger,
    age: number,
    choice: number,
    who: 'owner' | 'guest' | 'stranger',
  ) {
    const card = ledger.cards.at(-1 - (age % ledger.cards.length));
    const labels = card?.message.buttons.flat().filter(({ text }) => !NOT_TAPPED.test(text)) ?? [];
    if (labels.length === 0) return;

    const { text: label, callback_data: command } = labels[choice % labels.length];
    const other = card.chat === 'group' && { guest: GUEST_ID, stranger: STRANGER_ID }[who];
    const person = other
      ? s.telegram.person({ group: GROUP_ID, user: other })
      : personIn(s, card.chat);
    if (label === 'Approve' && !other && card.chat !== 'guest') {
      for (const mark of card.message.text.match(/for-[ms]\d+/g) ?? []) ledger.approved.add(mark);
    }
    if (other !== STRANGER_ID)
      ledger.noteUse(card.chat, other ? 'guest' : userIn(card.chat), command);
    if (label.includes('Stop')) ledger.excuses.push(/Stopped/);
    if (label.startsWith('Cancel')) ledger.excuses.push(/Cancelled/);
    person.tap(label, card.message);
  },

  stranger(s: Scenario, ledger: Ledger, inGroup: boolean) {
    const mark = ledger.nextMark();
    ledger.strangersMarks.push(mark);
    const person = inGroup ? s.telegram.person({ group: GROUP_ID, user: STRANGER_ID }) : s.stranger;
    person.send(`@jeeves_test_bot ${mark} bump`);
  },

  modelFault(s: Scenario, ledger: Ledger, name: string, times: number) {
    const [answer, excuse] = MODEL_FAULTS[name];
    ledger.excuses.push(excuse);
    s.model(script(...Array(times).fill(answer)));
  },

  telegramFault(s: Scenario, _ledger: Ledger, kind: Fault['kind'], method: string, times: number) {
    s.telegram.fail({ kind, method, times, retryAfter: 3 });
  },

  disk(s: Scenario, ledger: Ledger, isFull: boolean) {
    ledger.excuses.push(/disk .* is full/);
    s.isDiskFull = isFull;
  },

  /** The process dies in place of a later write, whatever is being written by then. */
  crash(s: Scenario, ledger: Ledger, afterWrites: number) {
    if (++ledger.kills === 3) ledger.excuses.push(/set it aside/);
    s.killAfterWrites(afterWrites);
  },

  async restart(s: Scenario, ledger: Ledger, how: 'SIGKILL' | 'SIGTERM') {
    // Either can cut a side effect short, and a shutdown onto a full disk counts as a crash.
    if (++ledger.kills === 3) ledger.excuses.push(/set it aside/);
    if (how === 'SIGKILL') s.kill();
    await s.shutDown();
    s.isDiskFull = false;
    await s.restart();
  },

  time: (s: Scenario, _ledger: Ledger, ms: number) => (ms > MINUTE ? s.jump(ms) : s.advance(ms)),

  appLogs(s: Scenario, _ledger: Ledger, what: string, times: number) {
    const untold = `password=${UNTOLD.password} at postgres://u:${UNTOLD.inUrl}@db/x`;
    const line = `2030-01-07T09:00:00Z ERROR ${what} failed for password ${SECRET} ${untold}\n`;
    appendFileSync(join(s.workDir, 'repos/api/app.log'), line.repeat(times));
  },

  ciReports(s: Scenario, _ledger: Ledger, status: string) {
    const folder = join(s.workDir, 'repos/api');
    if (!existsSync(join(folder, '.git'))) createRepository({}, folder);

    const record = {
      branch: 'main',
      commit: git(folder, 'rev-parse', 'HEAD'),
      check_name: 'ci',
      status,
    };
    mkdirSync(join(folder, '.jeeves'), { recursive: true });
    appendFileSync(join(folder, '.jeeves/verification.jsonl'), `${JSON.stringify(record)}\n`);
  },
};

type Name = keyof typeof ACTIONS;

/** A fast-check command, which prints as the call that would replay it. */
function step(name: Name, args: unknown[], settles: boolean): fc.AsyncCommand<Ledger, Scenario> {
  return {
    check: () => true,
    toString: () =>
      `${name}(${args.map((arg) => JSON.stringify(arg)).join(', ')})${settles ? '' : ' at once'}`,

    async run(ledger, scenario) {
      await (ACTIONS[name] as (...args: unknown[]) => unknown)(scenario, ledger, ...args);
      if (!settles) return;

      await scenario.settle();
      // The service manager brings a crashed process back.
      if (!scenario.isRunning && !scenario.isDiskFull) await scenario.restart();
      ledger.noteCards(scenario);
      ledger.noteRevocation(scenario);
      check(ALWAYS, scenario);
      check(AFTER_EACH_STEP, { scenario, ledger });
    },
  };
}

const { constantFrom: oneOf, nat } = fc;
const chat = oneOf('owner', ...CHATS);

/** How often each action is chosen, and its arguments. */
const CHOICES: [Name, number, ...fc.Arbitrary<unknown>[]][] = [
  [
    'message',
    14,
    chat,
    oneOf(...INTENTS),
    oneOf('plain', 'plain', 'plain', 'ask', 'paste', 'secret', 'twice'),
  ],
  [
    'tap',
    7,
    oneOf(0, 0, 0, 1, 2, 5),
    oneOf(0, 0, 1, 2),
    oneOf('owner', 'owner', 'guest', 'stranger'),
  ],
  ['crash', 5, nat(24)],
  ['time', 4, oneOf(2 * SECOND, 25 * SECOND, 3 * MINUTE, 25 * HOUR)],
  ['command', 3, chat, oneOf(...COMMANDS)],
  ['command', 2, chat, oneOf('/stop', '/reset')],
  ['restart', 2, oneOf('SIGKILL', 'SIGTERM')],
  ['modelFault', 2, oneOf(...Object.keys(MODEL_FAULTS)), oneOf(1, 1, 3, 7)],
  [
    'telegramFault',
    2,
    oneOf(...TELEGRAM_FAULTS),
    oneOf('sendMessage', 'editMessageText', 'getUpdates'),
    oneOf(1, 4),
  ],
  ['meddle', 4, fc.boolean(), oneOf(...MEDDLING)],
  ['command', 1, oneOf('group'), oneOf('/switch api')],
  ['revoke', 1],
  ['stranger', 1, fc.boolean()],
  ['disk', 1, fc.boolean()],
  ['appLogs', 3, oneOf('login', 'checkout'), oneOf(1, 50)],
  ['ciReports', 1, oneOf('failure', 'success')],
];

/** A sequence of actions. Some follow each other at once, so that they arrive in one batch. */
export const sequences = fc.commands(
  CHOICES.flatMap(([name, weight, ...args]) => {
    const steps = fc
      .tuple(fc.tuple(...args), oneOf(true, true, true, false))
      .map(([values, settles]) => step(name, values, settles));
    return Array(weight).fill(steps);
  }),
  { maxCommands: 36, size: 'max', replayPath: process.env.FUZZ_REPLAY },
);
