import { createMCPClient, MCPClientError, type MCPClient } from '@ai-sdk/mcp';
import type { JSONSchema7 } from '@ai-sdk/provider';
import { SECOND, type Clock } from '../../core/base/clock.ts';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import type { Environment } from '../../core/base/processes.ts';
import { clip } from '../../core/base/text.ts';
import { oneLine } from '../extensions/inventory.ts';
import { readResult } from './results.ts';
import type { Endpoint } from './server-settings.ts';
import { StdioTransport } from './stdio.ts';

export interface RemoteTool {
  name: string;
  description: string;
  schema: JSONSchema7;
}

interface Surroundings {
  clock: Clock;
  fetch: typeof fetch;
  env: Environment;
}

const MOST_TOOLS = 1000;
const LONGEST_DESCRIPTION = 1024;
const GOODBYE_MS = 2 * SECOND;

/** One session with an MCP server. Whatever goes wrong is thrown as a JeevesError. */
export class Connection {
  readonly #client: MCPClient;
  readonly #stdio: StdioTransport | undefined;

  private constructor(client: MCPClient, stdio: StdioTransport | undefined) {
    this.#client = client;
    this.#stdio = stdio;
  }

  static async open(
    endpoint: Endpoint,
    { clock, fetch, env }: Surroundings,
    signal: AbortSignal,
  ): Promise<Connection> {
    const transport =
      endpoint.type === 'stdio'
        ? new StdioTransport({ ...endpoint, env: { ...env, ...endpoint.env } }, clock)
        : { ...endpoint, fetch: withBriefGoodbye(fetch) };
    const stdio = transport instanceof StdioTransport ? transport : undefined;
    try {
      const options = { transport, clientName: 'jeeves', initializationOptions: { signal } };
      return new Connection(await createMCPClient(options), stdio);
    } catch (error) {
      const explained = explain(error, stdio, signal);
      await stdio?.close();
      throw explained;
    }
  }

  get isOpen(): boolean {
    return this.#stdio?.ending === undefined;
  }

  async listTools(signal: AbortSignal): Promise<RemoteTool[]> {
    const tools: RemoteTool[] = [];
    let cursor: string | undefined;
    try {
      do {
        const params = cursor ? { cursor } : undefined;
        const page = await this.#client.listTools({ params, options: { signal } });
        for (const { name, description, inputSchema } of page.tools) {
          const schema = inputSchema as JSONSchema7;
          tools.push({ name, description: clip(description || name, LONGEST_DESCRIPTION), schema });
        }
        cursor = page.tools.length > 0 ? page.nextCursor : undefined;
      } while (cursor && tools.length <= MOST_TOOLS);
    } catch (error) {
      throw explain(error, this.#stdio, signal);
    }

    if (tools.length <= MOST_TOOLS) return tools;
    const message = `It has over ${MOST_TOOLS} tools. Have it offer fewer.`;
    throw new JeevesError('MCP_INVALID', message);
  }

  async call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<object> {
    try {
      const options = { signal };
      return readResult(await this.#client.callTool({ name, arguments: input, options }));
    } catch (error) {
      throw explain(error, this.#stdio, signal);
    }
  }

  async close(): Promise<void> {
    // A server that cannot be told goodbye is gone already.
    await this.#client.close().catch(() => {});
  }
}

/** A session ends with a DELETE, which the library would wait on for as long as a server hangs. */
function withBriefGoodbye(send: typeof fetch): typeof fetch {
  return (url, init) =>
    send(
      url,
      init?.method === 'DELETE' ? { ...init, signal: AbortSignal.timeout(GOODBYE_MS) } : init,
    );
}

function explain(error: unknown, stdio: StdioTransport | undefined, signal: AbortSignal): unknown {
  if (signal.aborted) return signal.reason;
  if (error instanceof JeevesError) return error;

  const failure = (code: string, message: string): JeevesError =>
    new JeevesError(code, message, { cause: error });
  if (stdio?.ending) {
    const ending = stdio.ending.replace(/\.$/, '');
    return failure('MCP_UNAVAILABLE', `${ending}. Check its command in config.json.`);
  }

  const { statusCode, code } = MCPClientError.isInstance(error) ? error : {};
  const detail = codeOf((error as Error).cause) ?? clip(oneLine(messageOf(error)), 300);
  if (statusCode === 401 || statusCode === 403) {
    return failure('MCP_UNAVAILABLE', `It refused access (${statusCode}). Check its headers.`);
  }
  if (statusCode === 400 || statusCode === 404) {
    return failure('MCP_REJECTED', `It answered ${statusCode} (${detail}). Check its url.`);
  }
  if (code !== undefined) return failure('MCP_TOOL_FAILED', detail);
  return failure('MCP_UNAVAILABLE', `It cannot be reached (${detail}). Check that it is running.`);
}
