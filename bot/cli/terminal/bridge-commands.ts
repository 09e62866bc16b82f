import { escapeMarkdown, type Command, type OpenServices } from '../../../habitat/internal.ts';
import { describeBridge, stopBridge } from '../commands/bridge.ts';

/** `agent start`, `stop` and `status`, without leaving the terminal chat. */
export function bridgeCommands({ bridges, projects }: OpenServices): Command[] {
  return [
    {
      name: 'agent-start',
      usage: 'project',
      description: "Keep a project's sandbox up at a URL",
      effect: 'repeatable',
      async run(context) {
        const { project } = context.project();
        const progress = (text: string): void => context.progress(text);
        const bridge = bridges.of(project);
        await bridge.serveDetached({ signal: context.signal, progress });

        // A reply is stored, so it is no place for the token.
        const state = escapeMarkdown(describeBridge(await bridge.summarise()));
        return `${state}\nIn a shell, \`agent start ${project.id}\` prints a curl line for it.`;
      },
    },
    {
      name: 'agent-stop',
      usage: 'project',
      description: "Stop a project's sandbox",
      effect: 'repeatable',
      async run(context) {
        const { project } = context.project();
        return escapeMarkdown(await stopBridge(bridges, project));
      },
    },
    {
      name: 'agent-status',
      usage: '[project]',
      description: 'Probe the bridges',
      effect: 'read',
      async run({ args }) {
        const chosen = args ? [projects.get(args)] : projects.list();
        const found = await bridges.list(chosen);
        return escapeMarkdown(found.map(describeBridge).join('\n')) || 'No projects yet.';
      },
    },
  ];
}
