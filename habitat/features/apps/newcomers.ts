// Looks for apps unasked: once when the owner has paired, and once for each project that is added.
import { MINUTE } from '../../core/base/clock.ts';
import type { Reply } from '../../core/base/reply.ts';
import type { Answer } from '../../core/conversation/command.ts';
import type { Project } from '../../core/workspace/config.ts';
import { takeOffer } from '../projects/index.ts';
import { countAsOffered } from '../sources/index.ts';
import type { AppServices } from './context.ts';
import { emptyText } from './offer-card.ts';
import { offerCard, survey } from './offers.ts';
import type { Plan } from './plan.ts';

const SETTING = 'projects-searched-for-apps';
const RETRY_MS = 10 * MINUTE;

export class Newcomers {
  readonly #services: AppServices;
  #searched: Project[] | undefined;
  #retryAt = Infinity;
  #hasSeenNoOwner = false;

  constructor(services: AppServices) {
    this.#services = services;
  }

  /** Costs nothing while the config stays the same. */
  async offer(): Promise<void> {
    const services = this.#services;
    const { clock, conversations, database, machines } = services;
    const projects = services.projects.list();
    if (projects === this.#searched && clock.monotonic() < this.#retryAt) return;
    const home = conversations.chats.home();
    this.#hasSeenNoOwner ||= !home;
    if (!home) return;

    const known = database.setting<string[]>(SETTING);
    const added = projects.filter(
      ({ id, apps, watch }) => !known?.includes(id) && !apps && watch !== false,
    );
    const isTheirs = ({ id }: { id: string }): boolean =>
      added.some((one) => machines.of(one).id === id);
    // This is set first, so that a fault is not met again every few seconds.
    [this.#searched, this.#retryAt] = [projects, clock.monotonic() + RETRY_MS];
    const plan = known
      ? await survey(
          services,
          machines.list().filter(isTheirs),
          added.map(({ id }) => id),
        )
      : await survey(services, machines.list());

    const done = projects.filter(
      (one) => !added.includes(one) || !plan.failed.includes(machines.of(one).id),
    );
    const ids = done.map(({ id }) => id);
    database.transaction(() => {
      const news = newsIn(services, plan, home, !known && this.#hasSeenNoOwner);
      if (news) conversations.post(home, news);
      if (String(known) !== String(ids)) database.saveSetting(SETTING, ids);
    });
    if (plan.failed.length === 0) this.#retryAt = Infinity;
  }
}

/** Only a running app is worth a message, except to a new owner, who hears of logs and blind spots too. */
function newsIn(services: AppServices, plan: Plan, home: string, isPairing: boolean): Answer {
  const { proposals, unseen } = plan;
  if (proposals.some(({ apps }) => isPairing || apps.length > 0))
    return onlyOffer(services, plan, home);
  return isPairing && unseen.length > 0 ? emptyText(plan, 'that I can watch') : undefined;
}

/** It holds all that a card about a new project's logs would, so it takes that card's place. */
function onlyOffer(services: AppServices, plan: Plan, conversation: string): Reply {
  const entries = plan.proposals.map(({ entry }) => entry);
  const offer = offerCard(services, plan);
  countAsOffered(services, entries);
  const projects = entries.map(({ id }) => id);
  return { ...offer, card: takeOffer(services.database, { projects, conversation }) ?? offer.card };
}
