import type { Database } from '../store/database.ts';
import type { Workspace } from '../workspace/workspace.ts';

const SETTING = 'allowed-hosts';

/**
 * The hosts that a model may fetch or clone from without asking: those in `web.allowHosts`, and
 * those that the owner allowed with a tap. Only the config opens a private address.
 */
export class AllowedHosts {
  readonly #database: Database;
  readonly #workspace: Workspace;

  constructor(database: Database, workspace: Workspace) {
    this.#database = database;
    this.#workspace = workspace;
  }

  has(host: string): boolean {
    const allowed = [...this.#workspace.config.current().web.allowHosts, ...this.tapped()];
    return allowed.some((known) => known.toLowerCase() === host.toLowerCase());
  }

  tapped(): string[] {
    return this.#database.setting<string[]>(SETTING) ?? [];
  }

  add(host: string): void {
    this.#database.saveSetting(SETTING, [...new Set([...this.tapped(), host.toLowerCase()])]);
  }

  remove(host: string): void {
    const others = this.tapped().filter((known) => known !== host.toLowerCase());
    this.#database.saveSetting(SETTING, others);
  }
}
