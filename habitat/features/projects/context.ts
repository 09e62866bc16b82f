import { resolve } from 'node:path';
import type { TurnScope } from '../../core/agent/tool.ts';
import { systemClock, type Clock } from '../../core/base/clock.ts';
import { expandHome } from '../../core/base/paths.ts';
import type { Environment } from '../../core/base/processes.ts';
import { LocalSource } from '../../machines/local-source.ts';
import type { LogApprovals } from '../logs/approvals.ts';
import { logSources, type LogSources } from '../logs/sources.ts';
import { projectNotFound, type Projects } from '../../core/workspace/projects.ts';
import type { StandingApprovals } from '../../core/agent/standing-approvals.ts';
import type { Project } from '../../core/workspace/config.ts';
import { withoutOwnKeys, type Workspace } from '../../core/workspace/workspace.ts';
import type { Machines } from '../../machines/machines.ts';

/** What a program provides to use the project tools with a registry of its own. */
export interface AgentRunnerToolsContext {
  getWorkDir(): string;
  getAgent(idOrName: string): Project | undefined;
  addAgent(agent: Project): Promise<unknown>;
  getOrCreateHabitatAgent(agentId: string): Promise<{ ask(message: string): Promise<string> }>;
}

/** What Jeeves itself provides. */
export interface RunnerServices {
  clock: Clock;
  workspace: Workspace;
  standingApprovals: StandingApprovals;
  projects: Projects;
  machines: Machines;
  logSources: LogSources;
  logApprovals: LogApprovals;
  allowedHosts: { has(host: string): boolean };
  agents: { askProject(project: Project, message: string, scope: TurnScope): Promise<string> };
}

/** What the tools see of either. */
export interface RunnerContext {
  clock: Clock;
  sources: LogSources;
  approvals?: LogApprovals;
  standingApprovals?: StandingApprovals;
  workDir(): string;
  resolvePath(path: string): string;
  childEnv(): Environment;
  /** Throws for a folder that no tool may open. */
  refuseClosed(folder: string): void;
  isAllowedHost(host: string): boolean;
  findAgent(idOrName: string): Project | undefined;
  /** Throws AGENT_NOT_FOUND. */
  getAgent(idOrName: string): Project;
  addAgent(project: Project): unknown;
  ask(project: Project, message: string, scope: TurnScope): Promise<string>;
}

export function contextOfServices(services: RunnerServices): RunnerContext {
  const { workspace, projects, machines } = services;
  return {
    clock: services.clock,
    sources: services.logSources,
    approvals: services.logApprovals,
    standingApprovals: services.standingApprovals,
    workDir: () => workspace.workDir,
    resolvePath: (path) => workspace.resolvePath(path),
    childEnv: () => workspace.childEnv(),
    refuseClosed: (folder) => void machines.local.folder(folder).locate('.'),
    isAllowedHost: (host) => services.allowedHosts.has(host),
    findAgent: (idOrName) => projects.find(idOrName),
    getAgent: (idOrName) => projects.get(idOrName),
    addAgent: (project) => projects.add(project),
    ask: (project, message, scope) => services.agents.askProject(project, message, scope),
  };
}

export function contextOfProgram(program: AgentRunnerToolsContext): RunnerContext {
  const childEnv = (): Environment => withoutOwnKeys(process.env);
  const localSource = (root: string): LocalSource => new LocalSource(root, { env: childEnv() });
  const sources: LogSources = {
    ...logSources(),
    sourceOf: async (project) => localSource(project.projectPath),
    localSource,
  };

  return {
    clock: systemClock,
    sources,
    workDir: () => program.getWorkDir(),
    resolvePath: (path) => resolve(program.getWorkDir(), expandHome(path, sources.home)),
    childEnv,
    refuseClosed: (folder) => void localSource(folder).locate('.'),
    isAllowedHost: () => false,
    findAgent: (idOrName) => program.getAgent(idOrName),
    getAgent(idOrName) {
      const project = program.getAgent(idOrName);
      if (!project) throw projectNotFound(idOrName, []);
      return project;
    },
    addAgent: (project) => program.addAgent(project),
    ask: async ({ id }, message) => (await program.getOrCreateHabitatAgent(id)).ask(message),
  };
}
