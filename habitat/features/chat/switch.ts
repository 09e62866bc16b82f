// The commands that say whom a conversation talks to, and where a project's alerts go.
import { JeevesError } from '../../core/base/errors.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import { nameKey } from '../../core/base/typing.ts';
import type { Command, CommandContext } from '../../core/conversation/command.ts';
import { describeChat } from '../../core/conversation/names.ts';
import { ChoiceNeeded, chooseProject } from '../../core/conversation/project-choice.ts';
import type { Services } from '../services.ts';

type SwitchServices = Pick<Services, 'conversations' | 'projects'>;

export function switchCommand(services: SwitchServices): Command {
  const { projects } = services;

  return {
    name: 'switch',
    usage: 'project|main',
    description: "Talk here to one project's agent, or to Jeeves again",
    effect: 'repeatable',

    run(context) {
      const { args, boundProject } = context;
      if (nameKey(args) === 'main') {
        return ['You are talking to Jeeves again.', ...bind(services, context)].join(' ');
      }

      try {
        const { project } = chooseProject(projects, { name: 'switch', args });
        return [
          `Messages here now go to **${escapeMarkdown(project.name)}**.`,
          ...bind(services, context, project.id),
          '`/switch main` goes back.',
        ].join(' ');
      } catch (error) {
        if (!(error instanceof ChoiceNeeded) || !boundProject) throw error;
        const back = [{ label: 'Back to Jeeves', command: '/switch main' }];
        return { ...error.reply, buttons: [...(error.reply.buttons ?? []), back] };
      }
    },
  };
}

/** Binds the conversation, and returns sentences on the alerts that this moves or leaves. */
function bind(services: SwitchServices, context: CommandContext, projectId?: string): string[] {
  const { conversations, projects } = services;
  const { conversation, sender, boundProject, scope } = context;
  const landsHere = (id: string): boolean => conversations.alertsFor(id) === conversation;

  // After a crash the binding is already made, and only `boundProject` says what it replaced.
  const ids = projects.list().map(({ id }) => id);
  const before = ids.filter((id) => landsHere(id) || id === boundProject);
  conversations.inbox.settleProject(conversation, scope.turnId, boundProject);
  conversations.bind(conversation, projectId, sender);
  if (!sender.isOwner) return projectId ? ['Alerts stay where the owner has them.'] : [];

  const gone = before.filter((id) => id !== projectId && !landsHere(id));
  return [...(projectId ? [projectId] : []), ...gone].map((id) =>
    whereAlertsLand(services, context, id),
  );
}

/** The command behind the buttons that move alerts without changing whom the chat talks to. */
export function alertsCommand(services: SwitchServices): Command {
  const { conversations, projects } = services;

  return {
    name: 'alerts',
    usage: 'project [conversation]',
    description: "Send a project's alerts here, or to another conversation",
    effect: 'repeatable',
    ownerOnly: true,
    hidden: true,

    run(context) {
      const [id = '', target = context.conversation, ...more] = context.args.split(/\s+/);
      const project = projects.get(id);
      const isChat = /^telegram--?\d+(-topic-\d+)?$/.test(target);
      if (more.length > 0 || !(isChat || target === context.conversation)) {
        const message = 'Send /alerts with just the project, in the chat that should get them.';
        throw new JeevesError('INVALID_INPUT', message, { offers: ['/alerts'] });
      }
      if (conversations.chats.closureOf(target)) {
        const message = `I no longer write to ${describeChat(target)}, since someone there lost access.`;
        throw new JeevesError('PERMISSION_DENIED', message);
      }

      conversations.sendAlerts(project.id, target);
      return whereAlertsLand(services, context, project.id);
    },
  };
}

function whereAlertsLand(
  { conversations }: SwitchServices,
  { conversation }: CommandContext,
  projectId: string,
): string {
  const place = conversations.alertsFor(projectId) ?? conversation;
  const elsewhere = place === conversations.home() ? 'your private chat' : describeChat(place);
  const where = place === conversation ? 'here' : `in ${elsewhere}`;
  return `The alerts of ${escapeMarkdown(projectId)} land ${where}.`;
}
