// A server's list of tools is kept in the database. That lets Jeeves declare the tools without
// starting the server, and keeps the start of each request the same while the server is down.
import { DAY, MINUTE, SECOND } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import { shortHash } from '../../core/base/hash.ts';
import type { Services } from '../services.ts';
import { Connection, type RemoteTool } from './connection.ts';
import type { Endpoint } from './server-settings.ts';

export type McpServices = Pick<Services, 'clock' | 'fetch' | 'logger' | 'workspace' | 'database'>;

/** What the last check of a server found. */
interface Listing {
  fingerprint: string;
  checkedAt: number;
  tools: RemoteTool[];
  problem?: string;
}

const BRIEF_WAIT_MS = 10 * SECOND;
const CONNECT_MS = MINUTE;
const CALL_MS = 5 * MINUTE;
const RETRY_AFTER_MS = 5 * MINUTE;
const CONNECTION_LOST = /^(MCP_REJECTED|MCP_UNAVAILABLE|TIMEOUT)$/;

const NOT_ANSWERING =
  'It is not answering. If it is only slow to start, its tools will follow. ' +
  'Otherwise check its entry in config.json.';

export function fingerprintOf(endpoint: Endpoint): string {
  return shortHash(JSON.stringify(endpoint), 64);
}

export class McpServer {
  readonly name: string;
  readonly fingerprint: string;
  /** Undefined until the server has answered or failed for the first time. */
  listing: Listing | undefined;

  readonly #endpoint: Endpoint;
  readonly #services: McpServices;
  readonly #closing = new AbortController();
  #connection: Connection | undefined;
  #connecting: Promise<Connection> | undefined;
  #attempt: Promise<unknown> | undefined;
  #hasHeadStart = false;

  constructor(name: string, endpoint: Endpoint, services: McpServices) {
    this.name = name;
    this.fingerprint = fingerprintOf(endpoint);
    this.#endpoint = endpoint;
    this.#services = services;

    const saved = services.database.setting<Listing>(`mcp:${name}`);
    if (saved?.fingerprint === this.fingerprint) this.listing = saved;
  }

  /** Starts to check a server that is not known to work, so that the first turn need not wait. */
  giveHeadStart(): void {
    if (this.listing && !this.listing.problem) return;
    this.#hasHeadStart = true;
    void this.check();
  }

  /** Runs before each turn. A server that works is checked only once a day, in the background. */
  async prepare(): Promise<void> {
    const { checkedAt = -Infinity, problem } = this.listing ?? {};
    // The first check is waited for, because a one-off command would exit before it had ended.
    const needsFirstCheck = !this.listing || (problem && !this.#attempt);
    if (needsFirstCheck && !this.#hasHeadStart) return this.retry();

    // A check seems to lie in the future when the date has been set back since.
    const age = Math.abs(this.#services.clock.now() - checkedAt);
    if (age >= (problem ? RETRY_AFTER_MS : DAY)) void this.check();
  }

  /** Checks a server that is not known to work, and waits briefly, unless it is known to hang. */
  async retry(): Promise<void> {
    const { problem, tools = [] } = this.listing ?? {};
    if (this.listing && !problem) return;
    if (problem === NOT_ANSWERING) return void this.check();

    const limit = { clock: this.#services.clock, ms: BRIEF_WAIT_MS };
    await withDeadline(limit, () => this.check()).catch(() => this.#record(tools, NOT_ANSWERING));
  }

  /** Brings the listing up to date. A failure is recorded there, and not thrown. */
  async check(): Promise<void> {
    await this.#connect().catch(() => {});
  }

  async call(tool: string, input: Record<string, unknown>, signal: AbortSignal): Promise<object> {
    const callOnce = (): Promise<object> =>
      withDeadline({ clock: this.#services.clock, ms: CALL_MS, signal }, async (deadline) => {
        const connection = this.#connection?.isOpen ? this.#connection : await this.#connect();
        return connection.call(tool, input, deadline).catch(async (error: unknown) => {
          if (codeOf(error)?.match(CONNECTION_LOST)) await this.#drop(connection);
          throw error;
        });
      });

    try {
      // A server that has restarted rejects the old session without running the call.
      return await callOnce().catch((error: unknown) => {
        if (codeOf(error) === 'MCP_REJECTED') return callOnce();
        throw error;
      });
    } catch (error) {
      if (!(error instanceof JeevesError) || signal.aborted) throw error;
      const message = `MCP server "${this.name}": ${error.message}`;
      throw new JeevesError(error.code, message, { cause: error });
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new JeevesError('MCP_UNAVAILABLE', 'It was shut down.'));
    await this.#attempt?.catch(() => {});
    await this.#drop(this.#connection);
  }

  /** Connects unless it is connected, and lists the tools. Callers share one attempt. */
  #connect(): Promise<Connection> {
    const { clock, logger } = this.#services;
    const limit = { clock, ms: CONNECT_MS, signal: this.#closing.signal };

    this.#connecting ??= withDeadline(limit, (signal) => (this.#attempt = this.#list(signal)))
      .catch((error: unknown) => {
        if (!this.#closing.signal.aborted) {
          logger.warn('An MCP server failed', { server: this.name, error });
          const problem = codeOf(error) === 'TIMEOUT' ? NOT_ANSWERING : messageOf(error);
          this.#record(this.listing?.tools ?? [], problem);
        }
        throw error;
      })
      .finally(() => (this.#connecting = undefined));
    return this.#connecting;
  }

  async #list(signal: AbortSignal): Promise<Connection> {
    const kept = this.#connection?.isOpen ? this.#connection : undefined;
    const connection = kept ?? (await Connection.open(this.#endpoint, this.#services, signal));
    this.#connection = connection;
    try {
      this.#record(await connection.listTools(signal));
      return connection;
    } catch (error) {
      await this.#drop(connection);
      if (kept && !signal.aborted) return this.#list(signal);
      throw error;
    }
  }

  async #drop(connection: Connection | undefined): Promise<void> {
    if (this.#connection === connection) this.#connection = undefined;
    await connection?.close();
  }

  #record(tools: RemoteTool[], problem?: string): void {
    const { clock, database } = this.#services;
    this.listing = { fingerprint: this.fingerprint, checkedAt: clock.now(), tools, problem };
    database.saveSetting(`mcp:${this.name}`, this.listing);
  }
}
