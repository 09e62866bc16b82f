import type { ToolDefinition } from '../../core/agent/tool.ts';
import type { Services } from '../services.ts';
import type { Inventory, OwnTool, Problem } from './inventory.ts';
import type { McpServers } from '../mcp/servers.ts';
import { SkillLibrary } from '../skills/library.ts';
import type { Skill } from '../skills/skill.ts';
import { WorkDirTools } from '../work-dir-tools/work-dir-tools.ts';

export interface ExtensionOptions {
  skipSkills?: boolean;
  skipWorkDirTools?: boolean;
  /** What a work-dir tool's factory is given. */
  habitat(this: void): unknown;
}

/** With Jeeves's own, that stays under the 128 tools that some providers allow. */
const MOST_OWN_TOOLS = 70;
const NOTHING = { loaded: [], problems: [] };

const opened = new WeakMap<Services, Extensions>();

/** The skills and tools that the owner has added. */
export class Extensions {
  /** For a front end, which holds only the services. */
  static of(services: Services): Extensions {
    return opened.get(services) as Extensions;
  }

  readonly skillLibrary: SkillLibrary | undefined;
  readonly #services: Services;
  readonly #workDirTools: WorkDirTools | undefined;
  #mcp: McpServers | undefined;
  #starting: Promise<void> | undefined;

  constructor(services: Services, options: ExtensionOptions) {
    opened.set(services, this);
    this.#services = services;
    this.skillLibrary = options.skipSkills ? undefined : new SkillLibrary(services);
    this.#workDirTools = options.skipWorkDirTools
      ? undefined
      : new WorkDirTools({ ...services, habitat: options.habitat });
  }

  /** At start-up, nothing is fetched and no server is started. */
  async prepare(projectId: string | undefined, { startingUp = false } = {}): Promise<void> {
    await this.#starting;
    await Promise.all([
      this.skillLibrary?.prepare(projectId, { startingUp }),
      projectId ? undefined : this.#workDirTools?.prepare(),
      projectId ? undefined : this.mcpServers().then((mcp) => mcp?.prepare({ startingUp })),
    ]);
  }

  /** For a process that stays up: its first turn then waits for no server. */
  start(): void {
    this.#starting = this.mcpServers()
      .then((mcp) => mcp?.giveHeadStart())
      .catch((error: unknown) => this.#services.logger.warn('MCP did not start', { error }));
  }

  /** Undefined until the config names a server, so that nobody else loads the client. */
  async mcpServers(): Promise<McpServers | undefined> {
    const { mcpServers } = this.#services.workspace.config.current();
    if (this.#mcp || Object.keys(mcpServers).length === 0) return this.#mcp;

    const { McpServers } = await import('../mcp/servers.ts');
    return (this.#mcp ??= new McpServers(this.#services));
  }

  skills(projectId: string | undefined): Inventory<Skill> {
    return this.skillLibrary?.inventory(projectId) ?? NOTHING;
  }

  /** What is offered to the orchestrator. The core drops any whose name is taken. */
  toolDefinitions(): ToolDefinition[] {
    return this.#found().loaded.map(({ definition }) => definition);
  }

  tools(): Inventory<OwnTool> {
    const { loaded, problems } = this.#found();
    if (loaded.length === 0) return { loaded, problems };

    const declared = new Set(this.#services.agents.toolsFor());
    const clashes = loaded
      .filter(({ definition }) => !declared.has(definition))
      .map(({ definition: { name }, origin }): Problem => {
        return {
          kind: 'tool',
          name,
          message: `Another tool has that name. Rename the one in ${origin}.`,
        };
      });
    return {
      loaded: loaded.filter(({ definition }) => declared.has(definition)),
      problems: [...problems, ...clashes],
    };
  }

  async close(): Promise<void> {
    await this.#starting;
    await this.#mcp?.close();
  }

  #found(): Inventory<OwnTool> {
    const parts = [this.#workDirTools?.inventory() ?? NOTHING, this.#mcp?.inventory() ?? NOTHING];
    const loaded = parts.flatMap((part): OwnTool[] => part.loaded);
    const problems = parts.flatMap((part): Problem[] => part.problems);

    const [first, ...others] = loaded.splice(MOST_OWN_TOOLS);
    if (first) {
      const message =
        `At most ${MOST_OWN_TOOLS} tools can be added, which leaves out this one and ${others.length} more. ` +
        "List the ones you want under a server's `tools` in config.json.";
      problems.push({ kind: 'tool', name: first.definition.name, message });
    }
    return { loaded, problems };
  }
}
