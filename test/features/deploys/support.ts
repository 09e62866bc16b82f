import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { SECOND } from '../../../habitat/core/base/clock.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { commitFiles, git } from '../../support/git.ts';
import { setUp } from '../fixes/support.ts';

/** It notes which commit it started, and fails for a commit that has the file `no-build`. */
export const DEPLOY =
  'git rev-parse HEAD >> .jeeves/runs; [ ! -f no-build ] || { echo "tsc: 3 errors"; exit 2; }; ls > .jeeves/running';

export const labelsOf = ({ buttons = [] }) => buttons.flat().map(({ label }) => label);

/**
 * The shop, with a deploy command and a health check. Its app is down while the commit that was last
 * started has the file `crashes`. Git, the shell and the sandbox are real.
 */
export async function createLiveShop({ project = {}, commands = {}, ...options } = {}) {
  const app = { isSick: false };
  const read = (name: string) => {
    const path = join(made.shop.folder, '.jeeves', name);
    return existsSync(path) ? readFileSync(path, 'utf8') : '';
  };
  const health = async () =>
    new Response('', { status: app.isSick || read('running').includes('crashes') ? 502 : 200 });

  const made = await setUp({
    project: {
      commands: { deploy: DEPLOY, ...commands },
      healthUrl: 'http://shop.invalid/health',
      logPatterns: ['logs/*.log'],
      watch: true,
      soak: '1m',
      ...project,
    },
    ...(!options.onGitHub && { fetch: health }),
    ...options,
  });
  const { jeeves, shop } = made;
  const log = (text: string) => appendFileSync(join(shop.folder, 'logs/app.log'), `${text}\n`);
  log('INFO started');
  jeeves.services.startBackground();

  async function settle() {
    await pause(2);
    await jeeves.services.deploys.idle();
    await jeeves.services.incidents.announcer.idle();
    await jeeves.idle();
  }
  async function pass(ms: number, each = () => {}) {
    for (let left = ms; left > 0; left -= SECOND) {
      each();
      await jeeves.clock.advance(SECOND);
      await settle();
    }
  }
  await pass(2 * SECOND);

  const cardOf = (id: number) => jeeves.replies.findLast(({ card }) => card === `deploy-${id}`);
  return {
    ...made,
    app,
    log,
    pass,
    cardOf,
    /** The commits that the deploy command has been run for. */
    runs: () => read('runs').split('\n').filter(Boolean),
    /** The messages that made a sound. */
    sounds: () =>
      jeeves.replies.filter(
        (reply, index) =>
          !reply.isSilent &&
          (reply.postsAnew ||
            jeeves.replies.findIndex(({ card }) => card && card === reply.card) === index),
      ),

    /** A colleague pushes a commit to the remote's main. */
    pushToRemote: (files: Record<string, string>, message = 'Add a banner') => {
      const clone = temporaryFolder();
      git(clone, 'clone', '--quiet', shop.remote, '.');
      commitFiles(clone, files, message);
      git(clone, 'push', '--quiet');
      return git(clone, 'rev-parse', 'HEAD');
    },

    deploy: async () => {
      await jeeves.say('/deploy shop');
      await jeeves.tap('Ship now');
    },
  };
}
