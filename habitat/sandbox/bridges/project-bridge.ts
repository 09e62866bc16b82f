import type { HabitatBridgeClient } from '../../machines/bridge-client.ts';
import type { Waiting } from '../context.ts';
import type { Sandbox } from '../sandbox.ts';

/** A project's bridge: that of its machine if it lives on another, and else that of its sandbox. */
export interface ProjectBridge {
  /** The sandbox that it leads to. Unset when it leads to the live files on another machine. */
  readonly sandbox?: Sandbox;
  /** Whether a bridge that is meant to be up answers. It starts nothing. */
  probe(): Promise<Probe>;
  /** Like `probe`, but it also finds a bridge that this process has started on demand. */
  summarise(): Promise<BridgeSummary>;
  /** Undefined while there is nothing to talk to. */
  client(): HabitatBridgeClient | undefined;
  /** The bridge if it answers, and else a new one in this process. A dead one is cleared away. */
  serve(options?: ServeOptions): Promise<ServedBridge>;
  /** Like `serve`, but a new bridge gets a process of its own, and outlasts this one. */
  serveDetached(options: ServeOptions): Promise<ServedBridge & { wasRunning: boolean }>;
}

export interface Probe {
  /** `stopped` means that none is meant to be up. */
  state: 'up' | 'down' | 'stopped';
  problem?: string;
}

export interface BridgeSummary {
  agentId: string;
  status: 'running' | 'down' | 'stopped';
  problem?: string;
  runtime?: string;
  /** A bridge that was started on demand has neither a port nor a URL. */
  port?: number;
  mcpUrl?: string;
  logFile?: string;
}

export interface ServeOptions extends Waiting {
  /** When it is false, the loopback port asks for no token. */
  auth?: boolean;
  /** A supervisor gives this, to hear when the bridge that it serves has stopped. */
  onEnd?: () => void;
}

/** A bridge that answers at a URL. */
export interface ServedBridge {
  mcpUrl: string;
  port: number;
  token?: string;
  /** The name of the secret that holds the token, when the token outlasts the bridge. */
  tokenSecret?: string;
  logFile?: string;
  /** What the owner should know about it, such as a setting that it ignores. */
  notes: string[];
  client: HabitatBridgeClient;
  stop(): Promise<void>;
}

export function summaryOf(agentId: string, { state, problem }: Probe): BridgeSummary {
  return { agentId, status: state === 'up' ? 'running' : state, problem };
}
