import { pruneSentFiles } from '../../tools/files/outgoing.ts';
import type { ProjectServices } from '../commands/project-cards.ts';
import type { Feature } from '../feature.ts';

const loadCards = () => import('../commands/project-cards.ts');
const loadSetUp = () => import('../commands/project-set-up.ts');

export function projectsFeature(services: ProjectServices): Feature {
  return {
    commands: [
      {
        name: 'agents',
        description: 'Your projects',
        effect: 'read',
        run: async (context) => (await loadCards()).showAgents(services, context),
      },
      {
        name: 'status',
        usage: '[project]',
        description: 'How a project is doing, or all at a glance',
        effect: 'read',
        run: async (context) => (await loadCards()).showStatus(services, context),
      },
      {
        name: 'clone',
        usage: 'url [name]',
        description: 'Clone a repository as a new project',
        effect: 'repeatable',
        ownerOnly: true,
        run: async (context) => (await loadSetUp()).clone(services, context),
      },
      {
        name: 'detect',
        usage: 'project',
        description: "Look for a project's logs, status file and tests",
        effect: 'repeatable',
        ownerOnly: true,
        run: async (context) => (await loadSetUp()).offerOrAdopt(services, context),
      },
    ],
    prune: (now) => pruneSentFiles(services.workspace, now),
  };
}
