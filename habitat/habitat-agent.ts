import { scopeWithoutJob } from './core/agent/tool.ts';
import { projectSessionName } from './core/store/sessions.ts';
import type { Project } from './core/workspace/config.ts';
import type { Stimulus } from './core/workspace/stimulus.ts';
import { buildProjectStimulus } from './features/projects/index.ts';
import type { Services } from './features/services.ts';
import { LocalSource } from './machines/local-source.ts';

type AgentServices = Pick<Services, 'agents' | 'projects' | 'sessions'>;

/** A project's own sub-agent. Its session is on disk, so it remembers after a restart. */
export class HabitatAgent {
  readonly agentId: string;
  readonly #services: AgentServices;

  /** Get one from `Habitat.getOrCreateHabitatAgent`. @internal */
  constructor(agentId: string, services: AgentServices) {
    this.agentId = agentId;
    this.#services = services;
  }

  /**
   * Runs one turn and returns the answer, or throws why there is none. Asks to one project run in
   * order. Nobody can approve anything here, so a call that needs approval is refused.
   */
  async ask(message: string, { signal }: { signal?: AbortSignal } = {}): Promise<string> {
    const { agents, projects } = this.#services;
    return agents.askProject(projects.get(this.agentId), message, scopeWithoutJob(signal));
  }

  getSessionId(): string {
    return this.#services.sessions.liveId(projectSessionName(this.agentId));
  }
}

/** What a project's sub-agent is told about it. Without a habitat, the project has to be local. */
export async function buildAgentStimulus(
  agent: Project,
  habitat?: { stimulusOf?(agent: Project): Promise<Stimulus> },
): Promise<Stimulus> {
  if (habitat?.stimulusOf) return habitat.stimulusOf(agent);

  return buildProjectStimulus(agent, new LocalSource(agent.projectPath));
}
