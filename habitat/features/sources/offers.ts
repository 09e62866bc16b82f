import { escapeMarkdown } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import type { Project } from '../../core/workspace/config.ts';
import { hasLogs } from '../logs/index.ts';
import { noteOffer } from '../projects/index.ts';
import type { WatchServices } from './context.ts';

const SETTING = 'projects-with-logs';
const MOST_BUTTONS = 20;

/**
 * Offers a watch, once, to each project that has gained logs, whoever gave it them. What the very
 * first start finds is how the owner set it up, and is left alone.
 */
export function offerWatches(services: WatchServices, projects: Project[]): void {
  const { clock, conversations, database } = services;
  const known = database.setting<string[]>(SETTING);
  const fresh = projects.filter((project) => hasLogs(project) && !known?.includes(project.id));
  const kept = (known ?? []).filter((id) => projects.some((project) => project.id === id));
  if (known && fresh.length === 0 && kept.length === known.length) return;

  const offered = known ? fresh.filter(({ watch }) => watch === undefined) : [];
  const byChat = Map.groupBy(offered, ({ id }) => conversations.alertsFor(id));
  database.transaction(() => {
    for (const [conversation, its] of byChat) {
      if (!conversation) continue;
      const [ids, card] = [its.map(({ id }) => id), `offer:${its[0]?.id}:${clock.now()}`];
      conversations.post(conversation, { ...offerFor(ids), card });
      noteOffer(database, { projects: ids, conversation, card });
    }
    database.saveSetting(SETTING, [...kept, ...fresh.map(({ id }) => id)]);
  });
}

/** For projects whose watch another card has offered. */
export function countAsOffered(
  { database }: Pick<WatchServices, 'database'>,
  projects: Project[],
): void {
  const known = database.setting<string[]>(SETTING);
  const ids = projects.filter(hasLogs).map(({ id }) => id);
  if (known) database.saveSetting(SETTING, [...new Set([...known, ...ids])]);
}

function offerFor(ids: string[]): Reply {
  const shown = ids.slice(0, MOST_BUTTONS);
  const names = shown.map((id) => `**${escapeMarkdown(id)}**`).join(', ');
  return {
    text:
      `${names} now ${ids.length === 1 ? 'has' : 'have'} logs. Shall I watch them? ` +
      'I would speak up when a new error appears, and it costs no tokens.',
    buttons: shown.map((id) => [{ label: `Watch ${id}`, command: `/watch ${id}` }]),
  };
}
