import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { Tasks } from '../../../habitat/features/fixes/tasks.ts';
import { Transitions } from '../../../habitat/features/fixes/transitions.ts';
import { createUpkeep } from '../../../habitat/features/fixes/upkeep.ts';
import { createJeeves } from '../../support/habitat.ts';
import { createShop, MODEL_FIXES_CART } from '../../support/shop.ts';

export const BRANCH = 'jeeves/fix-1';
export const UNTESTED = { project: { commands: {} } };

export const run = (command) => callTool('run_bash', { command });
export const labelsOf = ({ buttons }) => buttons.flat().map(({ label }) => label);

export const upkeepOf = ({ services }) =>
  createUpkeep({ ...services, transitions: new Transitions(services) });

/** Jeeves with the shop as its project. Sandboxes, git and the tests that it runs are all real. */
export async function setUp({ project = {}, onGitHub = false, env = {}, ...options } = {}) {
  const shop = createShop();
  const hosted = onGitHub ? await shop.moveToGitHub() : undefined;
  const jeeves = await createJeeves({
    config: { bridgeRuntime: 'bubblewrap', agents: [{ ...shop.project, ...project }] },
    env: { ...hosted?.env, ...env },
    fetch: hosted?.github.fetch,
    ...options,
  });

  /** The latest state of the latest result card. */
  const card = () => jeeves.replies.findLast((reply) => /^fix-\d+-\d+$/.test(reply.card ?? ''));

  return {
    shop,
    jeeves,
    card,
    github: hosted?.github,
    task: () => new Tasks(jeeves.services).get(1),

    /** All that Diff shows, in the chat or as a file. */
    diff: async () => {
      const [{ text, file }] = await jeeves.say('/diff 1');
      return file?.content ?? text;
    },

    /** Asks for a fix, has the model take these steps, and returns the text of the result. */
    fix: async (...steps) => {
      jeeves.gemini.script(...(steps.length > 0 ? steps : MODEL_FIXES_CART));
      await jeeves.say('/fix shop orders without a coupon crash');
      return card().text;
    },

    /** The same for a reply to the card. */
    revise: async (...steps) => {
      jeeves.gemini.script(...steps);
      await jeeves.say(`${card().onReply} add a note`);
      return card().text;
    },
  };
}
