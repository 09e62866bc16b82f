import { Checks } from '../../../habitat/features/ci/checks.ts';
import { Monitor } from '../../../habitat/features/ci/monitor.ts';
import { Transitions } from '../../../habitat/features/fixes/index.ts';
import { GitHub } from '../../../habitat/features/github/index.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { createJeeves } from '../../support/habitat.ts';
import { createShop } from '../../support/shop.ts';

/** CI's parts as they are in a process that has just started. */
export function startCi({ services }) {
  const context = { ...services, github: new GitHub(services), fixes: new Transitions(services) };
  const checks = new Checks(context);
  return { checks, monitor: new Monitor(context, checks) };
}

/** One look by a monitor that has just started. Returns its new messages, and no edit of a card. */
export async function lookAt(jeeves) {
  const before = jeeves.replies.length;
  const shown = new Set(jeeves.replies.flatMap(({ card }) => card ?? []));
  await startCi(jeeves).monitor.round(AbortSignal.any([]));
  await jeeves.idle();
  return jeeves.replies.slice(before).flatMap(({ card, text }) => (shown.has(card) ? [] : text));
}

export async function setUp({ project = {}, onGitHub, env = {}, ...options } = {}) {
  const shop = createShop();
  const clock = new FakeClock();
  const hosted = onGitHub && (await shop.moveToGitHub({ now: () => clock.now(), ...onGitHub }));
  const jeeves = await createJeeves({
    config: { agents: [{ ...shop.project, ...project }] },
    clock,
    env: { ...hosted?.env, ...env },
    fetch: hosted?.github.fetch,
    ...options,
  });

  return {
    shop,
    jeeves,
    github: hosted?.github,
    readiness: () => startCi(jeeves).checks.readiness(jeeves.services.projects.get('shop')),
    look: () => lookAt(jeeves),
  };
}
