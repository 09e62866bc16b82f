import { pruneSentFiles } from '../files/outgoing.ts';
import type { ProjectServices } from './status-cards.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import { createRunCommand } from './run-command.ts';
import { agentRunTool } from './run-tool.ts';

export { openStatusFile } from './status-files.ts';

/** A password, or a user name as long as a token. Some hosts put a plain name in their URLs. */
const URL_WITH_SECRET = /:\/\/(?:[^\s/:@]{0,256}:[^\s/]{1,2048}|[^\s/@]{24,2048})@/;
/** Such a command is never stored, so a clone could be neither stopped nor resumed. */
const NO_SECRET_IN_URL =
  'That URL holds a password or token, so I did not keep it or clone it. On the machine, give git ' +
  'a credential helper or an SSH key and send the plain URL, or run `jeeves agent clone URL` there.';

const loadCards = () => import('./status-cards.ts');
const loadSetUp = () => import('./set-up-commands.ts');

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
        holdsSecret: (text) => URL_WITH_SECRET.test(text),
        run: (context) =>
          URL_WITH_SECRET.test(context.args)
            ? NO_SECRET_IN_URL
            : loadSetUp().then(({ clone }) => clone(services, context)),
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

/** /run and `agent_run`. They stand apart so that /help lists /run after the on-call commands. */
export function projectCommandsFeature(
  services: Pick<Services, 'clock' | 'workspace' | 'projects' | 'machines'>,
): Feature {
  const tools = [agentRunTool(services.projects, services.machines)];
  return { tools: () => tools, commands: [createRunCommand(services)] };
}
