import type { HabitatBridgeClient } from '../machines/bridge-client.ts';
import type { ServedBridge } from './bridges/project-bridge.ts';

/** A project's running bridge. `Habitat.startBridge` returns one that has been started. */
export class BridgeAgent {
  readonly id: string;
  readonly #serve: () => Promise<ServedBridge>;
  #bridge: ServedBridge | undefined;

  constructor(id: string, serve: () => Promise<ServedBridge>) {
    this.id = id;
    this.#serve = serve;
  }

  /** Builds and starts the bridge, unless it answers already. */
  async start(): Promise<void> {
    this.#bridge = await this.#serve();
  }

  async stop(): Promise<void> {
    const bridge = this.#bridge;
    this.#bridge = undefined;
    await bridge?.stop();
  }

  get port(): number {
    return this.#running().port;
  }

  get mcpUrl(): string {
    return this.#running().mcpUrl;
  }

  /** The bearer token that `mcpUrl` asks for, if it asks for one. */
  get token(): string | undefined {
    return this.#running().token;
  }

  get client(): HabitatBridgeClient {
    return this.#running().client;
  }

  #running(): ServedBridge {
    if (!this.#bridge) throw new Error(`The bridge of ${this.id} is stopped. Call start() first.`);
    return this.#bridge;
  }
}
