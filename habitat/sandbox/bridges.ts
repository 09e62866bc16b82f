import type { Project } from '../core/workspace/config.ts';
import { BridgeAgent } from './bridge-agent.ts';
import { machineBridge } from './bridges/machine-bridge.ts';
import type { BridgeSummary, ProjectBridge, ServeOptions } from './bridges/project-bridge.ts';
import { Registration } from './bridges/registration.ts';
import { sandboxBridge, stopSandbox } from './bridges/sandbox-bridge.ts';
import type { SandboxContext } from './context.ts';
import type { Sandboxes } from './sandboxes.ts';

/** The projects' bridges, as `agent start` and the `bridge_` tools know them. */
export class Bridges {
  readonly #context: SandboxContext;
  readonly #sandboxes: Sandboxes;
  /** Holds a function that stops each bridge that this process serves. */
  readonly #stops = new Set<() => Promise<void>>();

  constructor(context: SandboxContext, sandboxes: Sandboxes) {
    this.#context = context;
    this.#sandboxes = sandboxes;
  }

  of(project: Project): ProjectBridge {
    const { machines, workspace } = this.#context;
    return (
      machineBridge(project.id, machines.of(project)) ??
      sandboxBridge(workspace, project, this.#sandboxes.of(project), this.#stops)
    );
  }

  list(projects: Project[]): Promise<BridgeSummary[]> {
    return Promise.all(projects.map((project) => this.of(project).summarise()));
  }

  /** Puts the project's bridge on a loopback port, for as long as this process lives. */
  async startBridge(idOrName: string, options?: ServeOptions): Promise<BridgeAgent> {
    const { projects } = this.#context;
    const { id } = projects.get(idOrName);
    const agent = new BridgeAgent(id, () => this.of(projects.get(id)).serve(options));
    await agent.start();
    return agent;
  }

  /** Stops the project's sandbox, whichever process serves it. Returns whether it was running. */
  stop(project: Project): Promise<boolean> {
    const registration = new Registration(this.#context.workspace, project);
    return stopSandbox(registration, this.#sandboxes.of(project));
  }

  /** Deletes the sandboxes of a project that is being removed. Says where their work is kept. */
  async discard(project: Project): Promise<string | undefined> {
    if (!this.#sandboxes.has(project)) return undefined;
    await this.stop(project);
    return this.#sandboxes.retireAll(project);
  }

  /** Stops the bridges and sandboxes that this process runs. A supervisor's bridge stays up. */
  async close(): Promise<void> {
    await Promise.all([...this.#stops].map((stop) => stop()));
    await this.#sandboxes.close();
  }
}
