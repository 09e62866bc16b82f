import type { Feature } from './core/conversation/feature.ts';
import { approvalsFeature } from './features/approvals/index.ts';
import { bridgesFeature } from './features/bridges/index.ts';
import { chatFeature } from './features/chat/index.ts';
import { Checks, ciFeature } from './features/ci/index.ts';
import { filesFeature } from './features/files/index.ts';
import { fixesFeature, Transitions } from './features/fixes/index.ts';
import { GitHub } from './features/github/index.ts';
import { helpFeature } from './features/help/index.ts';
import { incidentsFeature } from './features/incidents/index.ts';
import { logsFeature } from './features/logs/index.ts';
import { projectCommandsFeature, projectsFeature } from './features/projects/index.ts';
import { settingsFeature } from './features/settings/index.ts';
import type { Services } from './features/services.ts';
import { costFeature } from './features/cost/index.ts';
import { Extensions, extensionsFeature } from './features/extensions/index.ts';
import { mcpFeature } from './features/mcp/index.ts';
import { memoryFeature } from './features/memory/index.ts';
import { modelsFeature } from './features/models/index.ts';
import { secretsFeature } from './features/secrets/index.ts';
import { skillsFeature } from './features/skills/index.ts';
import { workDirToolsFeature } from './features/work-dir-tools/index.ts';
import { schedulesFeature } from './features/schedules/index.ts';
import { watchesFeature } from './features/sources/index.ts';
import type { HabitatOptions } from './options.ts';
import { TOOL_SETS } from './tool-sets.ts';

interface FeatureOptions extends HabitatOptions {
  /** What a work-dir tool's factory is given. */
  habitat(this: void): object;
}

/** All that Jeeves can do, in the order of /help. Where names clash, the earlier one wins. */
export function createFeatures(
  services: Services,
  { skipSkills, skipWorkDirTools, habitat }: FeatureOptions,
): { features: Feature[]; extensions: Extensions; checks: Checks } {
  const standardTools = TOOL_SETS.flatMap((set) => set.createTools(services));
  const skills = skipSkills ? {} : skillsFeature(services);
  const workDirTools = skipWorkDirTools ? {} : workDirToolsFeature({ ...services, habitat });
  const mcp = mcpFeature(services);
  const extensions = new Extensions(services, [skills, workDirTools, mcp]);
  const github = new GitHub(services);
  const transitions = new Transitions(services);
  const ci = { ...services, github, fixes: transitions };
  const checks = new Checks(ci);

  const features = [
    { tools: () => standardTools },
    projectsFeature(services),
    logsFeature(services),
    filesFeature(services),
    chatFeature(services),
    watchesFeature(services),
    incidentsFeature(services),
    fixesFeature({ ...services, github, transitions }),
    ciFeature(ci, checks),
    schedulesFeature(services),
    projectCommandsFeature(services),
    bridgesFeature(services),
    approvalsFeature(services),
    settingsFeature(services),
    memoryFeature(services),
    skills,
    workDirTools,
    mcp,
    extensionsFeature(services, extensions),
    modelsFeature(services),
    costFeature(services),
    secretsFeature(services),
    helpFeature(services),
    // The owner's tools come last, so that none of them can take the name of a built-in one.
    { tools: () => extensions.toolsToOffer() },
  ];
  return { features, extensions, checks };
}
