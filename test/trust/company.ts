// An owner, a guest whom they let in, a group that both can write in, and a watched project.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { OWNER_ID } from '../../bot/selftest/stand-ins/telegram.ts';
import { SECOND } from '../../habitat/core/base/clock.ts';
import { call, GUEST_ID, scenario, script } from '../scenarios/framework/index.ts';

export const GROUP = -77;
export const BOT = '@jeeves_test_bot';

export async function startCompany({ config = {}, project = {} } = {}) {
  const s = await scenario()
    .withProject('shop', { 'app.log': '' }, { logPatterns: ['app.log'], watch: true, ...project })
    .withConfig(config)
    .withEnv({ TELEGRAM_ALLOWED_USERS: `${OWNER_ID}` })
    .start();
  await s.say(`/allow ${GUEST_ID}`);
  await s.advance(2 * SECOND);

  return {
    s,
    ownerInGroup: s.telegram.person({ group: GROUP }),
    guestInGroup: s.telegram.person({ group: GROUP, user: GUEST_ID }),

    /** The project logs an error, and there is time for its card or for an edit of it. */
    logError: async (message = 'checkout failed') => {
      appendFileSync(join(s.workDir, 'repos/shop/app.log'), `ERROR ${message}\n`);
      await s.advance(35 * SECOND);
    },

    /** Has the model make one call for a person. Returns what it was told, if it got that far. */
    attempt: async (person, tool: string, input = {}, lead = BOT) => {
      let result;
      s.model(
        script({ calls: [call(tool, input)] }, (request) => {
          result = request.results[0].result;
          return 'Done.';
        }),
      );
      await s.say(`${lead} Go ahead`, person);
      return result;
    },
  };
}
