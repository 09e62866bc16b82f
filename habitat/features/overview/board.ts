// One pinned message that shows how every project stands. It is only ever edited, so it never sounds.
import { MINUTE, SECOND } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import { Repeater } from '../../core/base/repeater.ts';
import type { Reply } from '../../core/base/reply.ts';
import { plural } from '../../core/base/text.ts';
import type { Command, CommandContext } from '../../core/conversation/command.ts';
import { channelOf, TELEGRAM } from '../../core/conversation/names.ts';
import { dayOf, timeOf } from '../timeline/index.ts';
import type { OverviewServices } from './context.ts';
import { incidentLines, standingOf, type Standing } from './standing.ts';

interface Pinned {
  conversation: string;
  card: string;
  /** What it last said, without its time, and when. */
  lines: string[];
  at: number;
}

const SETTING = 'board';
const LOOK_MS = 10 * SECOND;
/** A Jeeves that has died cannot say so. Its board shows it, by a time that stands still. */
const RESTAMP_MS = 10 * MINUTE;
const MOST_PROJECTS = 15;

export function keepBoard(services: OverviewServices): Repeater {
  const { clock, database } = services;
  return new Repeater(services, 'Keeping the board', () => {
    const pinned = database.setting<Pinned>(SETTING);
    if (!pinned) return LOOK_MS;

    const lines = linesOf(services, pinned.conversation);
    const isStale = Math.abs(clock.now() - pinned.at) >= RESTAMP_MS;
    if (isStale || lines.join('\n') !== pinned.lines.join('\n')) show(services, pinned, lines);
    return LOOK_MS;
  });
}

export function boardCommand(services: OverviewServices): Command {
  return {
    name: 'board',
    usage: '[off]',
    description: 'Pin a board that keeps itself up to date',
    effect: 'repeatable',
    ownerOnly: true,
    run: (context) => services.database.transaction(() => pinOrUnpin(services, context)),
  };
}

function pinOrUnpin(
  services: OverviewServices,
  { args, conversation, scope, tappedCard }: CommandContext,
): string | Reply[] {
  const { conversations, database } = services;
  const wantsOff = args.toLowerCase() === 'off';
  if (args && !wantsOff) {
    throw new JeevesError('INVALID_INPUT', 'Say /board to pin it here, or `/board off`.', {
      offers: ['/board'],
    });
  }
  if (!wantsOff && channelOf(conversation) !== TELEGRAM) {
    return 'A board is a pinned message in Telegram. Here, /status shows the same.';
  }

  const card = `board-${scope.turnId}`;
  const old = database.setting<Pinned>(SETTING);
  if (old && old.card !== card) {
    const text = 'This board is no longer kept.';
    const buttons = [[{ label: 'Pin a board here', command: '/board' }]];
    const last = { card: old.card, text, buttons, isPinned: false, isSilent: true };
    conversations.post(old.conversation, last);
    database.saveSetting(SETTING, undefined);
  }
  if (wantsOff) return tappedCard ? [] : old ? 'The board is unpinned.' : 'No board is pinned.';

  show(services, { conversation, card }, linesOf(services, conversation));
  return [];
}

function show(
  { clock, conversations, database, workspace }: OverviewServices,
  { conversation, card }: Pick<Pinned, 'conversation' | 'card'>,
  lines: string[],
): void {
  const [at, timeZone] = [clock.now(), workspace.timeZone()];
  const stamp = `_${dayOf(at, timeZone)} ${timeOf(at, timeZone)}, renewed every 10 min while I run_`;
  const buttons = [
    { label: 'Incidents', command: '/incidents' },
    { label: 'Timeline', command: '/timeline *' },
    { label: 'Unpin', command: '/board off' },
  ];
  const text = [...lines, '', stamp].join('\n');
  database.transaction(() => {
    conversations.post(conversation, {
      card,
      text,
      buttons: [buttons],
      isPinned: true,
      isSilent: true,
    });
    database.saveSetting(SETTING, { conversation, card, lines, at } satisfies Pinned);
  });
}

/** The first line is all that Telegram shows at the top of the chat. */
function linesOf(services: OverviewServices, conversation: string): string[] {
  const { conversations, incidents, projects } = services;
  const all = projects.list().map((project) => ({ project, ...standingOf(services, project) }));
  const troubled = [
    ...all.filter(({ state }) => state === 'down'),
    ...all.filter(({ open }) => open.length > 0),
  ];
  const isPrivate = conversations.chats.isPrivate(conversation);
  const ofMachines = isPrivate ? incidents.open().filter(({ subject }) => subject.machine) : [];

  const shown = [...new Set([...troubled, ...all])].slice(0, MOST_PROJECTS);
  const blocks = shown.flatMap(({ project, headline, open }) => [
    '',
    `**${escapeMarkdown(project.id)}**`,
    headline,
    ...incidentLines(services, open),
  ]);
  return [
    `**${headingOf(all, ofMachines.length)}**`,
    ...blocks,
    ...(all.length > shown.length ? ['', `…and ${all.length - shown.length} more: /status`] : []),
    ...(ofMachines.length > 0 ? ['', '**Machines**', ...incidentLines(services, ofMachines)] : []),
  ];
}

function headingOf(all: Standing[], machineIncidents: number): string {
  const count = (state: Standing['state']): number =>
    all.filter((one) => one.state === state).length;
  const open = all.reduce((sum, standing) => sum + standing.open.length, machineIncidents);
  const facts = [
    count('down') > 0 && `🔴 ${count('down')} down`,
    open > 0 && `🟠 ${plural(open, 'open incident')}`,
    count('up') > 0 && `🟢 ${count('up')} up`,
    count('unknown') > 0 && `⚪ ${count('unknown')} unknown`,
  ];
  return facts.filter(Boolean).join(' · ') || 'No projects yet';
}
