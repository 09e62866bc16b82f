// /machines and /machine. They are the owner's alone, and no tool does what they do.
import { JeevesError } from '../../core/base/errors.ts';
import { codeBlock, errorMarkdown, escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import { clip, plural } from '../../core/base/text.ts';
import { findNamed, plainForm, withoutEndPunctuation } from '../../core/base/typing.ts';
import type { Answer, Command, CommandContext } from '../../core/conversation/command.ts';
import { MODE_MEANINGS } from '../../machines/policy.ts';
import { MODES, type Mode } from '../../machines/settings.ts';
import { formatAddress } from '../../machines/ssh/command.ts';
import type { Apps } from '../apps/index.ts';
import { NO_PASSWORD, parseAddress, WITH_PASSWORD } from './address.ts';
import {
  addMachine,
  listMachines,
  projectsOn,
  removeMachine,
  requireAdded,
  setMode,
  type MachineSummary,
  type RegistryServices,
} from './registry.ts';
import { describeUnknownKey, keyCheckOf } from './words.ts';

export type CommandServices = RegistryServices & { apps: Apps };

type Verb = (
  services: CommandServices,
  words: string[],
  context: CommandContext,
) => Promise<Answer>;

const MOST_BUTTONS = 20;
const VERBS: Record<string, Verb> = {
  add: (services, words, context) => add(services, words.join(' '), context),
  trust: (services, [key, ...words], context) => add(services, words.join(' '), context, key),
  mode,
  remove,
};

export function machineCommands(services: CommandServices): Command[] {
  return [
    {
      name: 'machines',
      description: 'Your machines, and whether they answer',
      effect: 'read',
      ownerOnly: true,
      run: () => list(services),
    },
    {
      name: 'machine',
      usage: 'add|mode|remove [arguments]',
      description: 'Add a machine by SSH, as user@host',
      effect: 'repeatable',
      ownerOnly: true,
      holdsSecret: (text) => WITH_PASSWORD.test(text),
      run(context) {
        if (WITH_PASSWORD.test(context.args)) return NO_PASSWORD;
        const line = withoutEndPunctuation(plainForm(context.args));
        if (/^(list)?$/i.test(line)) return list(services);
        const [typed = '', ...words] = line.match(/\S+/g) ?? [];
        const [, verb] = findNamed(typed, Object.entries(VERBS), ([name]) => name) ?? [];
        if (verb) return verb(services, words, context);
        throw new JeevesError(
          'INVALID_INPUT',
          'Send `/machine add user@host`, `/machine mode name` or `/machine remove name`.',
        );
      },
    },
  ];
}

async function add(
  services: CommandServices,
  typed: string,
  context: CommandContext,
  fingerprint?: string,
): Promise<Answer> {
  if (!typed) {
    const text = `Which machine? Send its address as you give it to ssh, such as ${inlineCode('deploy@vps.example.com')}.`;
    return { text, onReply: '/machine add', wantsReply: true };
  }
  const { address, name } = parseAddress(typed);
  const card = fingerprint && context.tappedCard ? context.tappedCard : cardOf(context);

  context.progress(`Connecting to ${address.ssh}`);
  const added = await addMachine(services, { address, name, fingerprint, signal: context.signal });
  if ('unknownKey' in added) {
    const key = added.unknownKey;
    const trust = ['/machine trust', key.fingerprint, formatAddress(address), name];
    return {
      text: [
        escapeMarkdown(describeUnknownKey(address, key)),
        codeBlock(key.fingerprint),
        `Trust it if ${inlineCode(keyCheckOf(key))} prints the same there.`,
      ].join('\n'),
      buttons: [[{ label: 'Trust and add', command: trust.join(' ').trim() }]],
      card,
      isExact: true,
    };
  }

  const { machine, isNew } = added;
  const news = isNew ? `Added ${bold(machine.id)}.` : `${bold(machine.id)} is connected.`;
  context.post({
    text: `${news} There, Jeeves may ${MODE_MEANINGS[await machine.mode()]}.`,
    buttons: [[{ label: 'Change that', command: `/machine mode ${machine.id}` }]],
    card,
  });
  context.progress(`Looking for apps on ${machine.id}`);
  return services.apps.offerFor({ machine });
}

async function list(services: CommandServices): Promise<Reply> {
  const all = await listMachines(services);
  const added = Object.keys(services.workspace.config.current().machines ?? {});
  const rows = added.slice(0, MOST_BUTTONS).map((id) => [
    { label: `Mode of ${id}`, command: `/machine mode ${id}` },
    { label: `Remove ${id}`, command: `/machine remove ${id}` },
  ]);
  return {
    text: all.map((one) => linesOf(services, one)).join('\n'),
    buttons: [...rows, [{ label: 'Add a machine', command: '/machine add' }]],
  };
}

function linesOf({ machines }: CommandServices, summary: MachineSummary): string {
  const { id, address, mode, problem, projects } = summary;
  const name = id === machines.local.id ? '**This machine**' : bold(id);
  const how = address ? ` (${[inlineCode(address), mode].filter(Boolean).join(', ')})` : '';
  const its = escapeMarkdown(clip(projects.join(', '), 200)) || 'no projects';
  const line = `${problem ? '🔴' : '🟢'} ${name}${how}: ${its}`;
  return problem ? `${line}\n${errorMarkdown(problem)}` : line;
}

async function mode(
  services: CommandServices,
  [typed, ...words]: string[],
  context: CommandContext,
): Promise<Answer> {
  if (!typed) return list(services);
  const id = requireAdded(services, typed);
  const chosen = findNamed(words.join('-'), [...MODES], (name) => name);
  if (words.length > 0 && !chosen) {
    throw new JeevesError('INVALID_INPUT', `The modes are ${MODES.join(', ')}.`);
  }
  if (chosen) setMode(services, id, chosen);

  const current = (await services.machines.find(id)?.mode()) as Mode;
  const others = MODES.filter((one) => one !== current);
  return {
    text: [
      `${bold(id)} is ${chosen ? 'now ' : ''}**${current}**: Jeeves may ${MODE_MEANINGS[current]}.`,
      ...others.map((one) => `- ${one}: ${MODE_MEANINGS[one]}`),
    ].join('\n'),
    buttons: [
      others.map((one) => ({ label: `Make it ${one}`, command: `/machine mode ${id} ${one}` })),
    ],
    card: (chosen && context.tappedCard) || cardOf(context),
  };
}

/** It always asks first. The button names the projects, so that no later one goes unseen. */
async function remove(
  services: CommandServices,
  [typed, ...seen]: string[],
  context: CommandContext,
): Promise<Answer> {
  if (!typed) return list(services);
  const id = requireAdded(services, typed);
  const projects = projectsOn(services, id).map((project) => project.id);
  const confirmation = ['now', ...projects].join(' ');
  if (seen.join(' ') === withoutEndPunctuation(confirmation)) {
    return { text: escapeMarkdown(await removeMachine(services, id)), card: context.tappedCard };
  }

  const along = `Jeeves would also forget ${escapeMarkdown(projects.join(', '))}, with the settings and alerts. `;
  const label =
    projects.length > 0 ? `Remove it and ${plural(projects.length, 'project')}` : 'Remove it';
  return {
    text: `Remove ${bold(id)}? ${projects.length > 0 ? along : ''}Nothing there is stopped or deleted.`,
    buttons: [[{ label, command: `/machine remove ${id} ${confirmation}` }]],
    card: cardOf(context),
  };
}

function cardOf({ scope }: CommandContext): string {
  return `machine:${scope.turnId}`;
}

function bold(name: string): string {
  return `**${escapeMarkdown(name)}**`;
}
