import type { Agents } from '../../core/agent/agents.ts';
import { inlineCode } from '../../core/base/markdown.ts';
import { plural } from '../../core/base/text.ts';
import { projectAskedAbout, type Command } from '../../core/conversation/command.ts';
import type { Extensions } from './extensions.ts';
import { describeItem, describeProblem } from './inventory.ts';

export function toolsCommand(agents: Agents, extensions: Extensions): Command {
  return {
    name: 'tools',
    usage: '[project]',
    description: 'The tools that the model can use',
    effect: 'read',

    async run(context) {
      const projectId = projectAskedAbout(context);
      if (!projectId) await extensions.retryFailed();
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
