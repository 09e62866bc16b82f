import type { ToolDefinition } from '../../core/agent/tool.ts';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { shortHash } from '../../core/base/hash.ts';
import { clip } from '../../core/base/text.ts';
import {
  portableSchema,
  type AddedTool,
  type Inventory,
  type Problem,
} from '../extensions/index.ts';
import type { RemoteTool } from './connection.ts';
import { fingerprintOf, McpServer, type McpServices } from './server.ts';
import { isDisabled, readSettings, type ServerSettings } from './server-settings.ts';

/** No provider has a stricter limit on a tool's name. */
const LONGEST_NAME = 64;
const LONGEST_LIST = 300;

/** The servers under `mcpServers`, kept in step with the config. */
export class McpServers {
  readonly #services: McpServices;
  readonly #definitions = new WeakMap<RemoteTool, ToolDefinition>();
  readonly #retiring = new Set<Promise<void>>();
  #servers = new Map<string, ServerSettings & { server: McpServer }>();
  #invalid: Problem[] = [];

  constructor(services: McpServices) {
    this.#services = services;
  }

  inventory(): Inventory<AddedTool> {
    const loaded: AddedTool[] = [];
    const problems = [...this.#invalid];
    for (const { server, tools: wanted } of this.#servers.values()) {
      const { name, listing } = server;
      for (const tool of listing?.tools ?? []) {
        if (wanted && !wanted.includes(tool.name)) continue;
        loaded.push({ definition: this.#define(server, tool), origin: `MCP server ${name}` });
      }
      const message = listing?.problem ?? describeUnknown(wanted, listing?.tools);
      if (message) problems.push({ kind: 'mcp', name, message });
    }
    return { loaded, problems };
  }

  async close(): Promise<void> {
    for (const { server } of this.#servers.values()) this.#retire(server);
    this.#servers.clear();
    await Promise.all(this.#retiring);
  }

  /** Returns the servers that the config names now, and closes those that have gone or changed. */
  followConfig(): McpServer[] {
    const { workspace } = this.#services;
    const before = this.#servers;
    this.#servers = new Map();
    this.#invalid = [];

    for (const [name, entry] of Object.entries(workspace.config.current().mcpServers)) {
      if (isDisabled(entry)) continue;
      try {
        const settings = readSettings(entry, workspace);
        let server = before.get(name)?.server;
        if (server?.fingerprint === fingerprintOf(settings.endpoint)) before.delete(name);
        else server = new McpServer(name, settings.endpoint, this.#services);
        this.#servers.set(name, { ...settings, server });
      } catch (error) {
        this.#invalid.push({ kind: 'mcp', name, message: messageOf(error) });
      }
    }

    for (const { server } of before.values()) this.#retire(server);
    return [...this.#servers.values()].map(({ server }) => server);
  }

  #retire(server: McpServer): void {
    const closing = server.close().finally(() => this.#retiring.delete(closing));
    this.#retiring.add(closing);
  }

  #define(server: McpServer, tool: RemoteTool): ToolDefinition {
    const known = this.#definitions.get(tool);
    if (known) return known;

    const name = namespaced(server.name, tool.name);
    const definition: ToolDefinition<Record<string, unknown>> = {
      name,
      description: tool.description,
      // The server checks the arguments against its own schema.
      input: { jsonSchema: portableSchema(tool.schema), validate: requireObject },
      // A server may claim that a tool only reads, but Jeeves does not rely on that.
      repeatable: false,
      activity: () => `Using ${tool.name} of ${server.name}`,
      gate: (input) => {
        const trusted = this.#servers.get(server.name)?.trusted ?? false;
        const isTrusted = Array.isArray(trusted)
          ? trusted.includes(tool.name) || trusted.includes(name)
          : trusted;
        if (isTrusted) return undefined;
        return {
          summary: `Call ${tool.name} on the MCP server ${server.name}`,
          detail: JSON.stringify(input, null, 2),
          language: 'json',
        };
      },
      run: (input, { signal }) => server.call(tool.name, input, signal),
    };
    this.#definitions.set(tool, definition);
    return definition;
  }
}

/** `mcp__server__tool`. A name that had to be changed ends in a hash, which keeps it unique. */
export function namespaced(server: string, tool: string): string {
  const name = `mcp__${server}__${tool}`;
  const safe = name.replace(/[^\w-]/g, '_');
  if (safe === name && name.length <= LONGEST_NAME) return name;

  const hash = shortHash(name, 6);
  return `${safe.slice(0, LONGEST_NAME - hash.length - 1)}_${hash}`;
}

/** A misspelt name under `tools` would otherwise leave its tool out without a word. */
function describeUnknown(wanted: string[] = [], offered?: RemoteTool[]): string | undefined {
  const names = offered?.map(({ name }) => name);
  const unknown = names && wanted.find((name) => !names.includes(name));
  if (!unknown) return undefined;
  return `It has no tool "${unknown}". Under its tools in config.json, choose from ${clip(names.join(', '), LONGEST_LIST)}.`;
}

function requireObject(input: unknown): Record<string, unknown> {
  if (typeof input === 'object' && input !== null && !Array.isArray(input)) {
    return input as Record<string, unknown>;
  }
  throw new JeevesError('INVALID_INPUT', 'Give the arguments as a JSON object.');
}
