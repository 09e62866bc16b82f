// The slash commands behind a fix and its buttons. The card shows what came of a tap, so a command
// answers in words only where no card is in sight.
import { mayRead } from '../../core/agent/tool.ts';
import { formatDuration } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { escapeMarkdown, firstFew, oneLine } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import {
  leadingNumber,
  type Answer,
  type Command,
  type CommandContext,
} from '../../core/conversation/command.ts';
import { stateOf, titleOf } from './card.ts';
import { openTask, type FixContext } from './context.ts';
import { liveWishIn } from './go-live.ts';
import { reviewOf } from './review.ts';
import type { Task } from './task.ts';
import { taskNotFound } from './tasks.ts';
import { isOpen, type NewTask } from './transitions.ts';
import { clearTask } from './upkeep.ts';

const MOST_LISTED = 10;

/** Each command only records a request, so none has to wait for the conversation's turn. */
const TYPED = { effect: 'repeatable', waitsInLine: false } as const;
const TAPPED = { ...TYPED, hidden: true };

export function fixCommands(context: FixContext): Command[] {
  const { transitions } = context;

  return [
    {
      ...TYPED,
      name: 'fix',
      usage: 'project what',
      description: 'Fix something in a sandbox, with proof',
      run: (command) => startFix(context, command),
    },
    {
      ...TYPED,
      name: 'tasks',
      usage: '[number]',
      description: 'List the fixes, or show one',
      effect: 'read',
      run: (command) =>
        command.args
          ? { ...transitions.cardOf(taskIn(context, command).task), card: undefined }
          : listTasks(context, command),
    },
    {
      ...TAPPED,
      name: 'cancel',
      usage: 'number',
      description: 'Cancel a fix that is under way',
      run(command) {
        const { id, request } = taskIn(context, command);
        transitions.cancel(id, request);
        return unlessOnCard(command, id, `Cancelled fix ${id}.`);
      },
    },
    {
      ...TAPPED,
      name: 'revise',
      usage: 'number what',
      description: 'Revise a fix',
      run: (command) => revise(context, command),
    },
    {
      ...TAPPED,
      name: 'diff',
      usage: 'number',
      description: "Show a fix's diff",
      effect: 'read',
      run: (command) => reviewOf(openTask(context, taskIn(context, command).task, command.signal)),
    },
    {
      ...TAPPED,
      name: 'discard',
      usage: 'number',
      description: 'Discard a fix',
      async run(command) {
        const { id, request } = taskIn(context, command);
        transitions.discard(id, request);
        await clearTask(context, transitions.tasks.get(id));
        return unlessOnCard(command, id, `Discarded fix ${id}.`);
      },
    },
    {
      ...TAPPED,
      name: 'push',
      usage: 'number commit [+count]',
      description: 'Push a fix to its branch',
      ownerOnly: true,
      run(command) {
        const { id, rest, request } = taskIn(context, command);
        // `+2` after the commit agrees to two of the owner's own commits going along.
        const [, commit = rest, count = 0] = /^(\w+) \+(\d+)$/.exec(rest) ?? [];
        transitions.requestPush(id, commit, request, Number(count));
        return unlessOnCard(command, id, `Pushing fix ${id}.`);
      },
    },
    {
      ...TAPPED,
      name: 'prove',
      usage: 'number commit',
      description: 'Run the tests on a fix',
      ownerOnly: true,
      run(command) {
        const { id, rest, request } = taskIn(context, command);
        transitions.prove(id, rest, request);
        const isElsewhere = request.conversation !== command.conversation;
        return isElsewhere
          ? `Running the tests of fix ${id}. Its card will show the result.`
          : undefined;
      },
    },
  ];
}

export async function beginTask(context: FixContext, request: NewTask): Promise<Task> {
  // With no sandbox on this machine, it is better to say so now than on a card.
  await context.sandboxes.runtime();
  return context.transitions.begin(request);
}

async function startFix(context: FixContext, command: CommandContext): Promise<Answer> {
  const { project, rest } = command.project();
  if (!rest) {
    const name = escapeMarkdown(project.id);
    const text = `What should I fix in **${name}**? Reply to this message, or use /fix ${name} and say what.`;
    return { text, onReply: `/fix ${project.id}`, wantsReply: true };
  }

  const incidentId = /^#\d+$/.test(rest) ? Number(rest.slice(1)) : undefined;
  const incident = incidentId ? context.incidents.get(incidentId) : undefined;
  if (incidentId !== undefined && incident?.subject.project !== project.id) {
    const message = `${project.id} has no incident ${incidentId}. See /incidents, or say in words what to fix.`;
    throw new JeevesError('INCIDENT_NOT_FOUND', message, { offers: ['/incidents'] });
  }

  const request = { key: command.scope.turnId, conversation: command.conversation };
  const goal = incident?.title ?? rest;
  const task = await beginTask(context, { ...request, project, goal, incidentId });
  if (task.key === request.key) return undefined;

  const text = `${titleOf(task)} is already on this (${stateOf(task)}).`;
  return { text, buttons: [[{ label: 'Show', command: `/tasks ${task.id}` }]] };
}

function revise(context: FixContext, command: CommandContext): Answer {
  const { id, task, rest, request } = taskIn(context, command);
  if (!rest) throw new JeevesError('INVALID_INPUT', `Say what should change: /revise ${id} what`);

  const wish = liveWishIn(rest);
  if (wish) {
    const button =
      wish === 'ship'
        ? { label: 'Ship', command: `/ship ${id}` }
        : { label: 'Roll back', command: `/rollback ${task.projectId}` };
    return {
      text: `${button.label} shows what would happen, and asks once more.`,
      buttons: [[button]],
    };
  }

  context.transitions.revise(id, rest, request);
  if (request.conversation === command.conversation) return undefined;
  return `Revising fix ${id}. Its card is in the chat that asked for it.`;
}

function listTasks({ clock, transitions }: FixContext, { scope }: CommandContext): Reply {
  // A fix holds the words of the chat that asked for it, so a guest's chat or a group sees only its own.
  const all = transitions.tasks
    .list()
    .filter((task) => task.state !== 'discarded' && mayRead(scope, task.conversation));
  if (all.length === 0) return { text: 'There are no fixes. Start one with /fix project what.' };

  all.sort((a, b) => Number(isOpen(b)) - Number(isOpen(a)));
  const describe = (task: Task): string => {
    const age = formatDuration(clock.now() - task.updatedAt);
    const blocked = task.checks?.state === 'blocked' ? ', blocked by CI' : '';
    return `${titleOf(task)}: ${stateOf(task)}${blocked}, ${age} ago\n${oneLine(task.goal, 80)}`;
  };
  return {
    text: firstFew(all.map(describe), MOST_LISTED).join('\n\n'),
    buttons: all
      .slice(0, MOST_LISTED)
      .map(({ id, state }) => [
        { label: `Show ${id}`, command: `/tasks ${id}` },
        ...(state === 'working' ? [{ label: `Cancel ${id}`, command: `/cancel ${id}` }] : []),
      ]),
  };
}

/** The task that a command names by its number, the words after that, and the request to record. */
function taskIn({ transitions }: FixContext, command: CommandContext) {
  const { args, scope, sender } = command;
  const { id, rest } = leadingNumber(args, '/tasks');
  const task = transitions.tasks.get(id);
  // A scheduled command runs in the owner's name, whoever set it.
  const isOwnersWish = sender.isOwner && !scope.job?.background;
  const isReadable = mayRead(scope, task.conversation);
  if (!isOwnersWish && !isReadable) throw taskNotFound(id);

  // A CI incident offers Revise in the project's group, whose members may not read this fix.
  const { conversation } = isReadable ? command : task;
  return { id, task, rest, request: { key: scope.turnId, conversation } };
}

function unlessOnCard({ tappedCard }: CommandContext, id: number, text: string): Answer {
  return tappedCard?.startsWith(`fix-${id}-`) ? undefined : text;
}
