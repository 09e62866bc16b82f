// The slash commands behind a fix and its buttons. The card shows what came of a tap, so a command
// answers in words only where no card is in sight.
import { sharedChatOf, type CallContext } from '../../core/agent/tool.ts';
import { formatDuration } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import type { Answer, CommandContext } from '../../core/conversation/command.ts';
import type { Services } from '../services.ts';
import { Incidents } from '../incidents/incidents.ts';
import { firstFew, leadingNumber, oneLine } from '../../core/base/wording.ts';
import { clearTask } from './task-sandbox.ts';
import { stateOf, taskCard, titleOf } from './card.ts';
import { reviewOf } from './review.ts';
import { taskNotFound, type Task } from './tasks.ts';
import { Transitions, type NewTask, type Request } from './transitions.ts';

const MOST_LISTED = 10;

export class FixCommands {
  readonly #services: Services;

  readonly #transitions: Transitions;

  constructor(services: Services) {
    this.#services = services;

    this.#transitions = new Transitions(services);
  }

  async fix(context: CommandContext): Promise<Answer> {
    const { project, rest } = context.project();
    if (!rest) {
      const text = `What should I fix in **${escapeMarkdown(project.id)}**? Reply to this message, or use /fix ${escapeMarkdown(project.id)} and say what.`;
      return { text, onReply: `/fix ${project.id}`, wantsReply: true };
    }

    const request = requestOf(context);
    const wanted = /^#\d+$/.test(rest)
      ? this.#incident(project.id, Number(rest.slice(1)))
      : { goal: rest };
    const task = await this.#begin({ ...wanted, ...request, project });
    if (task.key === request.key) return undefined;

    const text = `${titleOf(task)} is already on this (${stateOf(task)}).`;
    return { text, buttons: [[{ label: 'Show', command: `/tasks ${task.id}` }]] };
  }

  async startFromTool(
    { agentId, goal }: { agentId: string; goal: string },
    call: CallContext,
  ): Promise<object> {
    const project = this.#services.projects.get(agentId);
    const conversation = call.conversation ?? this.#services.conversations.home();
    if (!goal.trim()) throw new JeevesError('INVALID_INPUT', 'Say in `goal` what is to be fixed.');
    if (!conversation) {
      const message =
        'There is no chat for its card. Pair Jeeves with Telegram, or use /fix in a chat.';
      throw new JeevesError('NO_CONVERSATION', message);
    }

    const task = await this.#begin({ key: call.key, project, conversation, goal: goal.trim() });
    const message = 'It runs in the background, and the user has its card. Do not wait for it.';
    return { task: task.id, agentId: project.id, branch: task.branch, state: task.state, message };
  }

  tasks(context: CommandContext): Reply {
    if (context.args) return { ...taskCard(this.#taskIn(context).task), card: undefined };

    const all = this.#transitions.tasks
      .list()
      .filter((task) => task.state !== 'discarded' && isListedIn(context, task));
    if (all.length === 0) return { text: 'There are no fixes. Start one with /fix project what.' };

    const isOpen = ({ state }: Task): number => Number(state === 'working' || state === 'ready');
    all.sort((a, b) => isOpen(b) - isOpen(a));
    const describe = (task: Task): string => {
      const age = formatDuration(this.#services.clock.now() - task.updatedAt);
      const blocked = task.checks?.[0]?.startsWith('⛔') ? ', blocked by CI' : '';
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

  diff(context: CommandContext): Promise<Reply> {
    return reviewOf(this.#services, this.#taskIn(context).task, context.signal);
  }

  revise(context: CommandContext): Answer {
    const { id, rest } = this.#taskIn(context);
    if (!rest) throw new JeevesError('INVALID_INPUT', `Say what should change: /revise ${id} what`);

    this.#transitions.revise(id, rest, requestOf(context));
    return undefined;
  }

  cancel(context: CommandContext): Answer {
    const { id } = this.#taskIn(context);
    this.#transitions.cancel(id, requestOf(context));

    return this.#unlessOnCard(context, id, `Cancelled fix ${id}.`);
  }

  async discard(context: CommandContext): Promise<Answer> {
    const { id } = this.#taskIn(context);
    this.#transitions.discard(id, requestOf(context));
    await clearTask(this.#services, this.#transitions.tasks.get(id));
    return this.#unlessOnCard(context, id, `Discarded fix ${id}.`);
  }

  push(context: CommandContext): Answer {
    const { id, rest } = this.#taskIn(context);
    // `+2` after the commit agrees to two of the owner's own commits going along.
    const [, commit = rest, count = 0] = /^(\w+) \+(\d+)$/.exec(rest) ?? [];
    this.#transitions.requestPush(id, commit, requestOf(context), Number(count));
    return this.#unlessOnCard(context, id, `Pushing fix ${id}.`);
  }

  prove(context: CommandContext): Answer {
    const { id, rest } = this.#taskIn(context);
    this.#transitions.prove(id, rest, requestOf(context));
    return `Running the tests of fix ${id}. Its card will show the result.`;
  }

  /** The task that a command names by its number, and the words after that. */
  #taskIn(context: CommandContext): { id: number; task: Task; rest: string } {
    const { id, rest } = leadingNumber(context.args, '/tasks');
    const task = this.#transitions.tasks.get(id);
    // A scheduled command runs in the owner's name, whoever set it.
    const isOwnersWish = context.sender.isOwner && !context.scope.job?.background;
    if (!isOwnersWish && !isListedIn(context, task)) throw taskNotFound(id);
    return { id, task, rest };
  }

  async #begin(request: NewTask): Promise<Task> {
    // With no sandbox on this machine, it is better to say so now than on a card.
    await this.#services.bridges.runtimeName();
    return this.#transitions.begin(request);
  }

  #incident(projectId: string, incidentId: number): Pick<NewTask, 'goal' | 'incidentId'> {
    const incident = new Incidents(this.#services.database).get(incidentId);
    if (incident?.projectId === projectId) return { goal: incident.title, incidentId };

    const message = `${projectId} has no incident ${incidentId}. See /incidents, or say in words what to fix.`;
    throw new JeevesError('INCIDENT_NOT_FOUND', message, { offers: ['/incidents'] });
  }

  #unlessOnCard({ tappedCard }: CommandContext, id: number, text: string): Answer {
    return tappedCard?.startsWith(`fix-${id}-`) ? undefined : text;
  }
}

/** A fix holds the words of the chat that asked for it, so a guest's chat or a group sees only its own. */
function isListedIn(context: CommandContext, { conversation }: Task): boolean {
  const chat = sharedChatOf(context);
  return !chat || conversation === chat || conversation === context.conversation;
}

function requestOf({ scope, conversation }: CommandContext): Request {
  return { key: scope.turnId, conversation };
}
