import { plural } from '../../core/base/text.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';

export function helpFeature(services: Pick<Services, 'conversations' | 'projects'>): Feature {
  const { conversations, projects } = services;

  const start: Command = {
    name: 'start',
    description: 'Say hello',
    effect: 'read',

    run() {
      const count = projects.list().length;
      const help = { label: 'Commands', command: '/help' };
      if (count === 0) {
        const text = 'Jeeves, at your service. Give me a project to look after: `/clone url`.';
        return { text, buttons: [[{ label: 'Add a server', command: '/machine add' }, help]] };
      }
      return {
        text: `Jeeves, at your service. I look after ${plural(count, 'project')}. Ask me anything.`,
        buttons: [[{ label: 'Status', command: '/status' }, help]],
      };
    },
  };

  const help: Command = {
    name: 'help',
    description: 'List the commands',
    effect: 'read',

    run({ sender }) {
      const lines = conversations
        .commands()
        .filter(({ hidden, ownerOnly }) => !hidden && (sender.isOwner || !ownerOnly))
        .filter((command) => command !== start && command !== help)
        .map(
          ({ name, usage, description }) =>
            `/${name}${usage ? ` \`${usage}\`` : ''} · ${description}`,
        );
      return ['Write to me in plain words, or use a command.\n', ...lines].join('\n');
    },
  };

  return { commands: [start, help] };
}
