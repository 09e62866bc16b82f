import type { Feature } from './conversation/feature.ts';
import { approvalsFeature } from './conversation/features/approvals.ts';
import { bridgesFeature } from './conversation/features/bridges.ts';
import { chatFeature } from './conversation/features/chat.ts';
import { helpFeature } from './conversation/features/help.ts';
import { logsFeature } from './conversation/features/logs.ts';
import { projectsFeature } from './conversation/features/projects.ts';
import { settingsFeature } from './conversation/features/settings.ts';
import type { Services } from './conversation/services.ts';
import { extensionFeatures, type ExtensionOptions } from './extensions/features.ts';
import { onCallFeatures } from './oncall/features.ts';
import { watchesFeature } from './oncall/watches/feature.ts';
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
    bridgesFeature(services),
    approvalsFeature(services),
    settingsFeature(services),
    ...extensionFeatures(services, options),
    helpFeature(services),
  ];
}
