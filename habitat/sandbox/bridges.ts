// The way in to sandboxes and remote bridges. It loads at start-up, so all that it leads to is
// imported on first use.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ApprovalRequest } from '../core/agent/tool.ts';
import type { Project } from '../core/workspace/config.ts';
import { BridgeAgent } from './bridge-agent.ts';
import {
  findProgram,
  hasDaggerEngine,
  recordPath,
  sandboxesFolder,
  type BridgeContext,
  type ServeOptions,
  type Waiting,
} from './context.ts';
import type { Endpoints, Probe } from './endpoints.ts';
import type { RuntimeName, SandboxResult } from './runtimes/runtime.ts';
import type { RunOptions, Sandbox } from './sandbox.ts';
import type { Revision, Sandboxes, Task } from './sandboxes.ts';

export class Bridges {
  readonly #context: BridgeContext;
  #isInstalled: boolean | undefined;
  #sandboxes: Promise<Sandboxes> | undefined;
  #endpoints: Promise<Endpoints> | undefined;

  constructor(context: BridgeContext) {
    this.#context = context;
  }

  /** A cheap guess, for deciding which tools to declare. It starts no process. */
  mayHaveSandbox(): boolean {
    const { workspace } = this.#context;
    this.#isInstalled ??= ['bwrap', 'docker'].some((name) =>
      findProgram(name, workspace.childEnv()),
    );
    return (
      this.#isInstalled || hasDaggerEngine(workspace) || !!workspace.config.current().bridgeRuntime
    );
  }

  /** The runtime that hosts sandboxes here. Throws NO_SANDBOX, with what to install. */
  async runtimeName(): Promise<RuntimeName> {
    return (await (await this.sandboxes()).runtime()).name;
  }

  /** The project's own sandbox, or the scratch one. It starts when it is used. */
  async sandboxOf(project: Project | undefined): Promise<Sandbox> {
    return (await this.sandboxes()).of(project);
  }

  /** A working copy on a branch of its own, which lasts until it is discarded. */
  async taskSandbox(project: Project, task: Task): Promise<Sandbox> {
    return (await this.sandboxes()).forTask(project, task);
  }

  /** Runs one command in a new sandbox made from a commit, and throws the sandbox away. */
  async runFresh(
    project: Project,
    revision: Revision,
    command: string,
    options: RunOptions = {},
  ): Promise<SandboxResult> {
    const sandboxes = await this.sandboxes();
    return sandboxes.withFresh(
      project,
      revision,
      (sandbox) => sandbox.run(command, options),
      options,
    );
  }

  /** The owner's current commit, and a bare repository with it that no sandbox can write. */
  async prepareSource(
    project: Project,
    waiting: Waiting = {},
  ): Promise<{ commit: string; repository: string }> {
    const mirror = (await this.sandboxes()).mirrorOf(project);
    return { commit: await mirror.update(project, waiting), repository: mirror.path };
  }

  /** The trust table's verdict on a model's command in a sandbox: only the network needs a yes. */
  async commandApproval(
    project: Project | undefined,
    command: string,
    { network = false } = {},
  ): Promise<ApprovalRequest | undefined> {
    if (project?.sandboxNetwork) return undefined;
    if (!network && (await (await this.sandboxes()).runtime()).isolatesNetwork) return undefined;

    const place = project ? `the sandbox of ${project.id}` : 'the scratch sandbox';
    return { summary: `Run in ${place}, with the network`, detail: command, language: 'sh' };
  }

  /** Whether a bridge that is meant to be up answers. It starts nothing. */
  async probe(project: Project): Promise<Probe> {
    const isExpected = project.remote || existsSync(recordPath(this.#context.workspace, project));
    return isExpected ? (await this.endpoints()).probe(project) : { state: 'stopped' };
  }

  /** Puts the project's bridge on a loopback port, for as long as this process lives. */
  async startBridge(idOrName: string, options: ServeOptions = {}): Promise<BridgeAgent> {
    const { id } = this.#context.projects.get(idOrName);
    const agent = new BridgeAgent(id, async () =>
      (await this.endpoints()).serve(this.#context.projects.get(id), options),
    );
    await agent.start();
    return agent;
  }

  /** Deletes the sandboxes of a project that is going. Says where their work is kept, if any. */
  async discard(project: Project): Promise<string | undefined> {
    if (!this.hasSandbox(project)) return undefined;
    await (await this.endpoints()).stop(project);
    return (await this.sandboxes()).retireAll(project);
  }

  /** Whether a sandbox has been made for the project, running or not. */
  hasSandbox({ id }: Project): boolean {
    return existsSync(join(sandboxesFolder(this.#context.workspace), id));
  }

  /** Deletes old logs, and images that no sandbox has used for a while. */
  async prune(now: number): Promise<void> {
    if (!existsSync(sandboxesFolder(this.#context.workspace))) return;
    await (await import('./pruning.ts')).prune(this.#context, now);
  }

  sandboxes(): Promise<Sandboxes> {
    return (this.#sandboxes ??= import('./sandboxes.ts').then(
      ({ Sandboxes }) => new Sandboxes(this.#context),
    ));
  }

  endpoints(): Promise<Endpoints> {
    return (this.#endpoints ??= import('./endpoints.ts').then(
      async ({ Endpoints }) => new Endpoints(this.#context, await this.sandboxes()),
    ));
  }

  /** Stops what this process runs. A supervisor's bridge stays up. */
  async close(): Promise<void> {
    await (await this.#endpoints)?.close();
    await (await this.#sandboxes)?.close();
  }
}
