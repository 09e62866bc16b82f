import type { ToolDefinition } from '../../core/agent/tool.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import { pruneSandboxes } from '../../sandbox/pruning.ts';
import type { Services } from '../services.ts';
import { bridgeTools, type BridgeToolContext } from './bridge-tools.ts';
import { projectSandboxTools } from './sandbox-tools.ts';

export { commandFields, describeCommand, sandboxTools } from './sandbox-tools.ts';
export { ensureSetUp } from './set-up.ts';

export function bridgesFeature(services: BridgeToolContext & Pick<Services, 'logger'>): Feature {
  const { bridges, logger, projects, sandboxes, workspace } = services;
  let tools: ToolDefinition[] | undefined;

  return {
    tools: () =>
      (tools ??= [...projectSandboxTools(sandboxes, projects), ...bridgeTools(services)]),
    prompt: (projectId) => (projectId && sandboxes.mayBeAvailable() ? [loadPrompt('sandbox')] : []),

    async statusLines(project) {
      const bridge = bridges.of(project);
      // The rest of a remote project's card is read through its bridge, and shows if that is down.
      if (!bridge.sandbox) return [];
      const { state, problem = '' } = await bridge.probe();
      if (state === 'stopped') return [];
      return [state === 'up' ? 'Bridge: up' : `Bridge: down. ${escapeMarkdown(problem)}`];
    },

    prune(now) {
      pruneSandboxes(workspace, now).catch((error) =>
        logger.warn('Could not prune sandboxes', { error }),
      );
    },
  };
}
