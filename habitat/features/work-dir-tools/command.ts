import { inlineCode } from '../../core/base/markdown.ts';
import { plural } from '../../core/base/text.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Services } from '../services.ts';
import type { Extensions } from '../extensions/extensions.ts';
import { describeItem, describeProblem, projectAskedAbout } from '../extensions/inventory.ts';

export function toolsCommand(
  { agents }: Pick<Services, 'agents'>,
  extensions: Extensions,
): Command {
  return {
    name: 'tools',
    usage: '[project]',
    description: 'The tools that the model can use',
    effect: 'read',

    async run(context) {
      const projectId = projectAskedAbout(context);
      if (!projectId) await (await extensions.mcpServers())?.retryFailed();
      await agents.prepare(projectId);

      const { loaded, problems } = projectId ? { loaded: [], problems: [] } : extensions.tools();
      const added = new Set(loaded.map(({ definition }) => definition));
      const builtIn = agents.toolsFor(projectId).filter((tool) => !added.has(tool));
      const lines = [...added].map(({ name, description }) => describeItem(name, description));

      return [
        `**${plural(builtIn.length, 'built-in tool')}**\n${builtIn.map(({ name }) => inlineCode(name)).join(', ')}`,
        ...(added.size > 0 ? [`**${plural(added.size, 'added tool')}**\n${lines.join('\n')}`] : []),
        ...problems.map(describeProblem),
      ].join('\n\n');
    },
  };
}
