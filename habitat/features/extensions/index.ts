import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import { costFeature } from '../cost/index.ts';
import { Extensions, type ExtensionOptions } from './extensions.ts';
import { memoryFeature } from '../memory/index.ts';
import { modelCommand } from '../models/index.ts';
import { problemNotices } from './notices.ts';
import { secretsFeature } from '../secrets/index.ts';
import { skillsFeature } from '../skills/index.ts';
import { toolsCommand } from '../work-dir-tools/command.ts';

export type { ExtensionOptions };

/** The ways in which an owner shapes Jeeves without forking it. */
export function extensionFeatures(services: Services, options: ExtensionOptions): Feature[] {
  const extensions = new Extensions(services, options);

  return [
    memoryFeature(services),
    skillsFeature(services, extensions),
    { commands: [toolsCommand(services, extensions), modelCommand(services)] },
    costFeature(services),
    secretsFeature(services),
    problemNotices(services, extensions),
    // Last, so that none of the owner's tools can take the name of a built-in one.
    {
      prepare: (projectId, when) => extensions.prepare(projectId, when),
      tools: () => extensions.toolDefinitions(),
      start: () => extensions.start(),
      stop: () => extensions.close(),
    },
  ];
}
