import type { MCPClient, MCPClientError } from '@ai-sdk/mcp';
import type { JSONSchema7 } from '@ai-sdk/provider';
import { SECOND, type Clock } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import type { Masker } from '../../core/base/masking.ts';
import { clip, collapseSpaces } from '../../core/base/text.ts';
import type { Services } from '../services.ts';
import { readResult } from './results.ts';
import type { Endpoint } from './server-settings.ts';
import { StdioTransport } from './stdio.ts';

export interface RemoteTool {
  name: string;
  description: string;
  schema: JSONSchema7;
}

const MOST_TOOLS = 1000;
const LONGEST_DESCRIPTION = 1024;
const LONGEST_QUOTE = 300;
const GOODBYE_MS = 2 * SECOND;

/** One session with an MCP server. Whatever goes wrong is thrown as a JeevesError. */
export class Connection {
  readonly #client: MCPClient;
  readonly #stdio: StdioTransport | undefined;
  readonly #masker: Masker;

  private constructor(client: MCPClient, stdio: StdioTransport | undefined, masker: Masker) {
    this.#client = client;
    this.#stdio = stdio;
    this.#masker = masker;
  }

  static async open(
    endpoint: Endpoint,
    { clock, fetch, workspace }: Pick<Services, 'clock' | 'fetch' | 'workspace'>,
    signal: AbortSignal,
  ): Promise<Connection> {
    const { createMCPClient } = await import('@ai-sdk/mcp');
    const transport =
      endpoint.type === 'stdio'
        ? new StdioTransport({ ...endpoint, env: { ...workspace.childEnv(), ...endpoint.env } })
        : { ...endpoint, fetch: withBriefGoodbye(fetch, clock) };
    const stdio = transport instanceof StdioTransport ? transport : undefined;
    try {
      const options = { transport, clientName: 'jeeves', initializationOptions: { signal } };
      return new Connection(await createMCPClient(options), stdio, workspace.masker);
    } catch (error) {
      const explained = explain(error, stdio, workspace.masker, signal);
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
      throw explain(error, this.#stdio, this.#masker, signal);
    }

    if (tools.length <= MOST_TOOLS) return tools;
    throw new JeevesError('MCP_INVALID', `It has over ${MOST_TOOLS} tools. Have it offer fewer.`);
  }

  async call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<object> {
    try {
      const options = { signal };
      return readResult(await this.#client.callTool({ name, arguments: input, options }));
    } catch (error) {
      throw explain(error, this.#stdio, this.#masker, signal);
    }
  }

  async close(): Promise<void> {
    // Closing fails only when the server has gone already.
    await this.#client.close().catch(() => {});
  }
}

/** A session ends with a DELETE, which the library would wait on for as long as a server hangs. */
function withBriefGoodbye(send: typeof fetch, clock: Clock): typeof fetch {
  return (url, init) =>
    init?.method === 'DELETE'
      ? withDeadline({ clock, ms: GOODBYE_MS }, (signal) => send(url, { ...init, signal }))
      : send(url, init);
}

function explain(
  error: unknown,
  stdio: StdioTransport | undefined,
  masker: Masker,
  signal: AbortSignal,
): unknown {
  if (signal.aborted) return signal.reason;
  if (error instanceof JeevesError) return error;

  // A server's words are a program's output. They are masked first, as half a secret cannot be.
  const quote = (text: string): string => clip(collapseSpaces(masker.output(text)), LONGEST_QUOTE);
  const failure = (code: string, message: string): JeevesError =>
    new JeevesError(code, message, { cause: error });
  if (stdio?.ending) {
    const ending = quote(stdio.ending).replace(/\.$/, '');
    return failure('MCP_UNAVAILABLE', `${ending}. Check its command in config.json.`);
  }

  const isFromClient = error instanceof Error && error.name === 'MCPClientError';
  const { statusCode, code } = isFromClient ? (error as MCPClientError) : {};
  const detail = codeOf((error as Error).cause) ?? quote(messageOf(error));
  if (statusCode === 401 || statusCode === 403) {
    return failure('MCP_UNAVAILABLE', `It refused access (${statusCode}). Check its headers.`);
  }
  if (statusCode === 400 || statusCode === 404) {
    return failure('MCP_REJECTED', `It answered ${statusCode} (${detail}). Check its url.`);
  }
  if (code !== undefined) return failure('MCP_TOOL_FAILED', detail);
  return failure('MCP_UNAVAILABLE', `It cannot be reached (${detail}). Check that it is running.`);
}
