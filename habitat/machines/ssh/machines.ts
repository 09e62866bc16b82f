// The machines in config.json's `machines`, and the one link that each has in this process.
import type { Project } from '../../core/workspace/config.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { MachineParts } from '../bridged-machine.ts';
import type { Machine } from '../machine.ts';
import type { Policy } from '../policy.ts';
import type { SshEntry } from '../settings.ts';
import { formatAddress } from './command.ts';
import { SshLink } from './link.ts';
import { expandAt, modeOf, sshMachine } from './machine.ts';

export type CommandNamer = (project: Project) => string[];

export class SshMachines {
  readonly #workspace: Workspace;
  readonly #links = new Map<string, { address: string; link: SshLink }>();
  readonly #namers: CommandNamer[] = [({ commands = {} }) => Object.values(commands)];
  #isClosed = false;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** Also ends the link of a machine that has left the config, or has moved. */
  entries(): Record<string, SshEntry> {
    const { machines = {} } = this.#workspace.config.current();
    for (const [id, { address, link }] of this.#links) {
      if (machines[id] && formatAddress(machines[id]) === address) continue;
      this.#links.delete(id);
      void link.close();
    }
    return machines;
  }

  /** A name that the config lacks gives a machine that says so, and is never taken for this one. */
  machine(
    id: string,
    learnSecrets: MachineParts['learnSecrets'],
    rounds: MachineParts['rounds'],
  ): Machine {
    const entry = this.#entry(id);
    const link = (): SshLink | undefined => this.#linkTo(id);
    return sshMachine(id, { entry, link, policy: () => this.#policyOf(id), learnSecrets, rounds });
  }

  nameCommands(namer: CommandNamer): void {
    this.#namers.push(namer);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#links.values()].map(({ link }) => link.close()));
  }

  #entry(id: string): SshEntry | undefined {
    const entries = this.entries();
    return Object.hasOwn(entries, id) ? entries[id] : undefined;
  }

  #linkTo(id: string): SshLink | undefined {
    const entry = this.#entry(id);
    if (entry && !this.#links.has(id)) {
      const link = new SshLink(this.#workspace, entry, () => this.#policyOf(id));
      this.#links.set(id, { address: formatAddress(entry), link });
      if (this.#isClosed) void link.close();
    }
    return this.#links.get(id)?.link;
  }

  #policyOf(id: string): Policy {
    const entry = this.#entry(id);
    const projects = this.#workspace.config
      .current()
      .agents.filter(({ machine }) => machine === id);
    const commands = projects.flatMap((project) => {
      const folder = expandAt(entry, project.projectPath);
      return this.#namers
        .flatMap((named) => named(project))
        .map((command) => ({ command, folder }));
    });
    return { mode: modeOf(entry), commands };
  }
}
