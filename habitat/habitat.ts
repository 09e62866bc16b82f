import { toSdkTools, type SdkTool } from './core/agent/sdk-tools.ts';
import type { Project } from './core/workspace/config.ts';
import type { Stimulus } from './core/workspace/stimulus.ts';
import { prepareWorkDir } from './core/workspace/work-dir.ts';
import { HabitatAgent } from './habitat-agent.ts';
import type { HabitatOptions } from './options.ts';
import type { BridgeAgent } from './sandbox/bridge-agent.ts';
import { assembleServices, type OpenServices, type ServiceOptions } from './services.ts';

/** A work dir with its projects, tools and sub-agents, for a program to use. */
export class Habitat {
  readonly #services: OpenServices;
  readonly #agents = new Map<string, HabitatAgent>();

  /** Use `Habitat.create`. @internal */
  constructor(services: OpenServices) {
    this.#services = services;
  }

  /** Opens a work dir, and writes the starting files that it lacks. */
  static async create(options: HabitatOptions = {}): Promise<Habitat> {
    const { services, habitat } = open(options);
    try {
      prepareWorkDir(services.workspace);
      await services.agents.prepare(undefined, { startingUp: true });
    } catch (error) {
      await services.close();
      throw error;
    }
    return habitat;
  }

  getWorkDir(): string {
    return this.#services.workspace.workDir;
  }

  getSessionsDir(): string {
    return this.#services.workspace.sessionsDir;
  }

  /**
   * The orchestrator's tools, as AI SDK tools. They run as the owner, with no approval, so think
   * before handing them to a model of your own.
   */
  getTools(): Record<string, SdkTool> {
    const { agents, workspace } = this.#services;
    return toSdkTools(agents.toolsFor(), workspace.masker);
  }

  getAgents(): Project[] {
    return structuredClone(this.#services.projects.list());
  }

  getAgent(idOrName: string): Project | undefined {
    return structuredClone(this.#services.projects.find(idOrName));
  }

  /** Registers a project in config.json. */
  async addAgent(agent: Project): Promise<void> {
    this.#services.projects.add(agent);
  }

  async getOrCreateHabitatAgent(idOrName: string): Promise<HabitatAgent> {
    const { id } = this.#services.projects.get(idOrName);
    const agent = this.#agents.get(id) ?? new HabitatAgent(id, this.#services);
    this.#agents.set(id, agent);
    return agent;
  }

  /** Starts a project's sandbox, or finds it running. With `auth: false` its port asks for no token. */
  startBridge(idOrName: string, options?: { auth?: boolean }): Promise<BridgeAgent> {
    return this.#services.bridges.startBridge(idOrName, options);
  }

  /** Use `buildAgentStimulus`. @internal */
  stimulusOf(agent: Project): Promise<Stimulus> {
    return this.#services.agents.stimulusOf(agent);
  }

  /** Ends the MCP servers and on-demand sandboxes that it started, and closes its files. */
  close(): Promise<void> {
    return this.#services.close();
  }
}

/** The parts behind a habitat, for Jeeves's own front ends. It does not set up the work dir. */
export function openServices(options: ServiceOptions = {}): OpenServices {
  return open(options).services;
}

function open(options: ServiceOptions): { services: OpenServices; habitat: Habitat } {
  const services = assembleServices(options, () => habitat);
  const habitat: Habitat = new Habitat(services);
  return { services, habitat };
}
