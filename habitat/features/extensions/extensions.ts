import type { ToolDefinition } from '../../core/agent/tool.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import type { AddedTool, ExtensionReport, Inventory, Listed, Problem } from './inventory.ts';

type ExtensionServices = Pick<Services, 'agents' | 'projects'>;

/** A feature through which the owner adds skills or tools. It loads them in its `prepare`. */
export interface ExtensionFeature extends Feature {
  skills?(projectId: string | undefined): Inventory<Listed>;
  /** These are not its `tools`, because all added tools share one limit. */
  addedTools?(): Inventory<AddedTool>;
  /** Tries again what `prepare` would leave until later, and waits briefly. */
  retryFailed?(): Promise<void>;
  /** Checks even what is known to work, and waits for the outcome. */
  checkAll?(): Promise<void>;
}

/** With the built-in tools, this stays under the 128 that some providers allow. */
const MOST_ADDED_TOOLS = 70;

/** The skills and tools that the owner has added, whichever feature loaded them. */
export class Extensions {
  readonly #services: ExtensionServices;
  readonly #features: ExtensionFeature[];

  constructor(services: ExtensionServices, features: ExtensionFeature[]) {
    this.#services = services;
    this.#features = features;
  }

  skills(projectId: string | undefined): Inventory<Listed> {
    return combine(this.#features.map((feature) => feature.skills?.(projectId)));
  }

  /** The tools to offer to the orchestrator. The core drops any whose name is taken. */
  toolsToOffer(): ToolDefinition[] {
    return this.#toolsWithinLimit().loaded.map(({ definition }) => definition);
  }

  /** The added tools that the orchestrator really has, and why it lacks the others. */
  tools(): Inventory<AddedTool> {
    const { loaded, problems } = this.#toolsWithinLimit();
    if (loaded.length === 0) return { loaded, problems };

    const declared = new Set(this.#services.agents.toolsFor());
    const clashes = loaded.filter(({ definition }) => !declared.has(definition));
    return {
      loaded: loaded.filter(({ definition }) => declared.has(definition)),
      problems: [...problems, ...clashes.map(nameIsTaken)],
    };
  }

  async retryFailed(): Promise<void> {
    for (const feature of this.#features) await feature.retryFailed?.();
  }

  /** Loads every skill and added tool, the projects' own too, and asks every MCP server. */
  async inspect(): Promise<ExtensionReport> {
    const { agents, projects } = this.#services;
    const projectIds = [undefined, ...projects.list().map(({ id }) => id)];
    for (const feature of this.#features) await feature.checkAll?.();
    for (const projectId of projectIds) await agents.prepare(projectId);

    const skills = combine(projectIds.map((projectId) => this.skills(projectId)));
    const tools = this.tools();
    return {
      skills: distinct(skills.loaded),
      tools: tools.loaded.map(({ definition: { name, description }, origin }) => ({
        name,
        description,
        source: origin,
      })),
      problems: distinct([...skills.problems, ...tools.problems]),
    };
  }

  #toolsWithinLimit(): Inventory<AddedTool> {
    const { loaded, problems } = combine(this.#features.map((feature) => feature.addedTools?.()));

    const [first, ...others] = loaded.splice(MOST_ADDED_TOOLS);
    if (first) {
      const message =
        `At most ${MOST_ADDED_TOOLS} tools can be added, which leaves out this one and ${others.length} more. ` +
        "List the ones you want under a server's `tools` in config.json.";
      problems.push({ kind: 'tool', name: first.definition.name, message });
    }
    return { loaded, problems };
  }
}

function combine<Item>(inventories: (Inventory<Item> | undefined)[]): Inventory<Item> {
  return {
    loaded: inventories.flatMap((inventory) => inventory?.loaded ?? []),
    problems: inventories.flatMap((inventory) => inventory?.problems ?? []),
  };
}

function nameIsTaken({ definition: { name }, origin }: AddedTool): Problem {
  const message = `Another tool has that name. Rename the one in ${origin}.`;
  return { kind: 'tool', name, message };
}

/** Every project has the owner's skills too, and the report names each of them once. */
function distinct<T>(items: T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}
