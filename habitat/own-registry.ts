// The `agent_*` tools for a program that keeps its own projects, and has no work dir of Jeeves's.
import { resolve } from 'node:path';
import { toSdkTools, type SdkTool } from './core/agent/sdk-tools.ts';
import { systemClock } from './core/base/clock.ts';
import type { Project } from './core/workspace/config.ts';
import { resolveLocations } from './core/workspace/locations.ts';
import { projectNotFound } from './core/workspace/projects.ts';
import { withoutOwnKeys } from './core/workspace/workspace.ts';
import { runnerTools } from './features/projects/index.ts';
import { thisMachineOnly } from './machines/machines.ts';

/** What a program provides to use the project tools with a registry of its own. */
export interface AgentRunnerToolsContext {
  getWorkDir(): string;
  getAgent(idOrName: string): Project | undefined;
  addAgent(agent: Project): Promise<unknown>;
  getOrCreateHabitatAgent(agentId: string): Promise<{ ask(message: string): Promise<string> }>;
}

export function createAgentRunnerTools(program: AgentRunnerToolsContext): Record<string, SdkTool> {
  const { env } = resolveLocations({});
  const childEnv = () => withoutOwnKeys(env);
  const machines = thisMachineOnly(childEnv);
  const mask = (text: string): string => text;
  const getAgent = (idOrName: string): Project => {
    const project = program.getAgent(idOrName);
    if (!project) throw projectNotFound(idOrName, []);
    return project;
  };

  const tools = runnerTools(
    {
      clock: systemClock,
      machines,
      workspace: {
        get workDir() {
          return program.getWorkDir();
        },
        resolvePath: (path) => resolve(program.getWorkDir(), machines.local.expand(path)),
        childEnv,
        masker: { output: mask },
      },
      projects: {
        find: (idOrName) => program.getAgent(idOrName),
        get: getAgent,
        add: (project) => program.addAgent(project),
      },
      agents: {
        askProject: async ({ id }, text) => (await program.getOrCreateHabitatAgent(id)).ask(text),
      },
    },
    { machines, mask, getAgent },
  );
  return toSdkTools(tools);
}
