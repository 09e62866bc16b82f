import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, messageOf } from '../../core/base/errors.ts';
import { stampOf } from '../../core/base/files.ts';
import { remarkedOn, type Inventory, type OwnTool, type Problem } from '../extensions/inventory.ts';
import type { ToolHost } from './load.ts';

/** The tools under `tools/`, each loaded again when one of its files changes. */
export class WorkDirTools {
  readonly #host: ToolHost;
  #cache = new Map<string, { stamp: string; outcome: Promise<OwnTool | Problem> }>();
  #inventory: Inventory<OwnTool> = { loaded: [], problems: [] };

  constructor(host: ToolHost) {
    this.#host = host;
  }

  inventory(): Inventory<OwnTool> {
    return this.#inventory;
  }

  async prepare(): Promise<void> {
    const { workspace } = this.#host;
    const { toolsDir } = workspace.config.current();
    const root = workspace.resolvePath(toolsDir);
    const packages = join(workspace.workDir, 'node_modules');
    const before = this.#cache;
    const unreadable: Problem[] = [];
    this.#cache = new Map();

    const namesIn = (folder: string, name: string): string[] => {
      try {
        return readdirSync(folder).sort();
      } catch (error) {
        const isAbsent = codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';
        if (!isAbsent) unreadable.push({ kind: 'tool', name, message: messageOf(error) });
        return [];
      }
    };

    for (const name of namesIn(root, toolsDir).filter((entry) => !entry.startsWith('.'))) {
      const folder = join(root, name);
      const files = namesIn(folder, name);
      // A folder with neither holds code that the tools share.
      if (!files.some((file) => /^(tool\.md|handler\.\w+)$/i.test(file))) continue;

      // Installing a package may be what mends a tool.
      const sources = files.filter((file) => /\.(md|[cm]?[jt]s)$|^node_modules$/.test(file));
      const stamp = [...sources.map((file) => join(folder, file)), packages].map(stampOf).join();
      const known = before.get(folder);
      const outcome =
        known?.stamp === stamp
          ? known.outcome
          : this.#load(folder, name, join(toolsDir, name), stamp);
      this.#cache.set(folder, { stamp, outcome });
    }

    const outcomes = await Promise.all([...this.#cache.values()].map(({ outcome }) => outcome));
    const loaded = outcomes.filter((outcome) => 'definition' in outcome);
    this.#inventory = {
      loaded,
      problems: [
        ...unreadable,
        ...outcomes.filter((outcome) => 'kind' in outcome),
        ...loaded.flatMap(({ definition, remarks }) =>
          remarkedOn('tool', definition.name, remarks),
        ),
      ],
    };
  }

  async #load(
    folder: string,
    name: string,
    origin: string,
    stamp: string,
  ): Promise<OwnTool | Problem> {
    try {
      const { loadTool } = await import('./load.ts');
      return await loadTool({ folder, origin, stamp }, this.#host);
    } catch (error) {
      // Adding a script or making it executable changes no stamp, and looking again costs little.
      if (codeOf(error) !== 'INVALID_INPUT') this.#cache.delete(folder);
      return { kind: 'tool', name, message: messageOf(error) };
    }
  }
}
