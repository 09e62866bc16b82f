import { escapeMarkdown } from '../../base/markdown.ts';
import { loadPrompt } from '../../base/prompts.ts';
import type { ToolDefinition } from '../../agent/tool.ts';
import { agentRunTool } from '../../tools/bridge-commands.ts';
import { projectSandboxTools } from '../../tools/bridge-sandbox.ts';
import { bridgeTools } from '../../tools/bridge-tools.ts';
import { createRunCommand } from '../commands/run.ts';
import type { Feature } from '../feature.ts';
import type { Services } from '../services.ts';

export function bridgesFeature(
  services: Pick<Services, 'clock' | 'logger' | 'workspace' | 'projects' | 'bridges' | 'agents'>,
): Feature {
  const { bridges, logger, projects } = services;
  let tools: ToolDefinition[] | undefined;

  return {
    tools: () =>
      (tools ??= [
        ...projectSandboxTools(bridges, projects),
        agentRunTool(projects),
        ...bridgeTools(services),
      ]),
    commands: [createRunCommand(services)],
    prompt: (projectId) => (projectId && bridges.mayHaveSandbox() ? [loadPrompt('sandbox')] : []),

    async statusLines(project) {
      // A remote project's card is read through its bridge, and so speaks for it already.
      if (project.remote) return [];
      const { state, problem = '' } = await bridges.probe(project);
      if (state === 'stopped') return [];
      return [state === 'up' ? 'Bridge: up' : `Bridge: down. ${escapeMarkdown(problem)}`];
    },

    prune(now) {
      bridges.prune(now).catch((error) => logger.warn('Could not prune sandboxes', { error }));
    },
  };
}
