import type { Feature } from './core/conversation/feature.ts';
import { approvalsFeature } from './features/approvals/index.ts';
import { bridgesFeature } from './features/bridges/index.ts';
import { chatFeature } from './features/chat/index.ts';
import { helpFeature } from './features/help/index.ts';
import { logsFeature } from './features/logs/index.ts';
import { projectCommandsFeature, projectsFeature } from './features/projects/index.ts';
import { settingsFeature } from './features/settings/index.ts';
import type { Services } from './features/services.ts';
import { extensionFeatures, type ExtensionOptions } from './features/extensions/index.ts';
import { onCallFeatures } from './features/on-call.ts';
import { watchesFeature } from './features/sources/index.ts';
import { TOOL_SETS } from './tool-sets.ts';

/** All that Jeeves can do, in the order of /help. Where names clash, the earlier one wins. */
export function createFeatures(services: Services, options: ExtensionOptions): Feature[] {
  const standardTools = TOOL_SETS.flatMap((set) => set.createTools(services));

  return [
    { tools: () => standardTools },
    projectsFeature(services),
    logsFeature(services),
    chatFeature(services),
    watchesFeature(services),
    ...onCallFeatures(services),
    projectCommandsFeature(services),
    bridgesFeature(services),
    approvalsFeature(services),
    settingsFeature(services),
    ...extensionFeatures(services, options),
    helpFeature(services),
  ];
}
