import type { CallContext } from '../../core/agent/tool.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import type { Database } from '../../core/store/database.ts';
import type { Project } from '../../core/workspace/config.ts';
import { describeDetected, fingerprintOf, type Detected } from './detect.ts';

const LAST_OFFER = 'last-offer';

/** A card that offers to set up or watch some projects. */
interface Offer {
  projects: string[];
  conversation: string;
  card: string;
}

export function noteOffer(database: Database, offer: Offer): void {
  database.saveSetting(LAST_OFFER, offer);
}

/** The card of an offer that a fuller one for these projects makes needless, and may replace. */
export function takeOffer(
  database: Database,
  { projects, conversation }: Omit<Offer, 'card'>,
): string | undefined {
  const last = database.setting<Offer>(LAST_OFFER);
  if (last?.conversation !== conversation || !last.projects.every((id) => projects.includes(id)))
    return undefined;
  database.saveSetting(LAST_OFFER, undefined);
  return last.card;
}

/** The card that offers what was found in a project for one tap, unless nothing was. */
export function offerCard(
  project: Project,
  detected: Detected,
  key: string,
): (Reply & { card: string }) | undefined {
  const lines = describeDetected(detected).map((line) => `- ${escapeMarkdown(line)}`);
  if (lines.length === 0) return undefined;
  return {
    text: [`I found these in **${escapeMarkdown(project.name)}**:`, ...lines].join('\n'),
    buttons: [
      [{ label: 'Use these', command: `/detect ${project.id} ${fingerprintOf(detected)}` }],
    ],
    card: `detect:${key}`,
  };
}

/**
 * Posts the card, and returns the part of a tool's result that tells of it. With `database`, a
 * fuller offer may replace it.
 */
export function offerDetected(
  project: Project,
  detected: Detected,
  call: CallContext,
  database?: Database,
): object {
  const card = offerCard(project, detected, call.key);
  if (!card) return {};
  if (!call.conversation) return { detected };

  call.post(card);
  if (database)
    noteOffer(database, {
      projects: [project.id],
      conversation: call.conversation,
      card: card.card,
    });
  return { detected, note: 'What was detected is not set yet. The owner has a button for it.' };
}
