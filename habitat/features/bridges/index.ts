import { escapeMarkdown } from '../../core/base/markdown.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import type { ToolDefinition } from '../../core/agent/tool.ts';
import { projectSandboxTools } from './sandbox-tools.ts';
import { bridgeTools } from './bridge-tools.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';

export { sandboxTools } from './sandbox-tools.ts';

export function bridgesFeature(
  services: Pick<
    Services,
    'clock' | 'logger' | 'workspace' | 'projects' | 'machines' | 'bridges' | 'agents'
  >,
): Feature {
  const { bridges, logger, projects } = services;
  let tools: ToolDefinition[] | undefined;

  return {
    tools: () => (tools ??= [...projectSandboxTools(bridges, projects), ...bridgeTools(services)]),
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
