// What all other machines have in common, whether their bridge is reached by URL or over SSH.
import { SECOND } from '../core/base/clock.ts';
import { messageOf } from '../core/base/errors.ts';
import { remoteProcesses } from './apps/collectors.ts';
import { clientOf, type HabitatBridgeClient } from './bridge-client.ts';
import { remoteLookout } from './lookout.ts';
import type { Machine, MachineBridge } from './machine.ts';
import { allows, type Policy, type Refusal } from './policy.ts';
import { RemoteSource } from './remote-source.ts';
import type { Rounds } from './rounds.ts';
import type { Mode } from './settings.ts';

const PROBE_TIMEOUT_MS = 10 * SECOND;

export interface MachineParts extends Pick<Machine, 'id' | 'projectKeys' | 'expand'> {
  bridge: MachineBridge;
  /** Awaited before anything is read or run, so that its projects' secrets can be masked. */
  learnSecrets(this: void, client: HabitatBridgeClient): Promise<unknown>;
  /** The same for all projects on it. */
  rounds: Rounds;
  policy(this: void): Promise<Policy>;
  /** Set when the mode is known without asking the bridge. */
  knownMode?: Mode;
  /** How to tell the owner that the mode forbids something, and how they can allow it. */
  refuse(this: void, mode: Mode): Refusal;
}

export function bridgedMachine(parts: MachineParts): Machine {
  const { id, projectKeys, bridge, learnSecrets, rounds, policy, knownMode, refuse } = parts;

  return {
    id,
    name: id,
    hasLink: true,
    bridge,
    projectKeys,
    processes: remoteProcesses(() => bridge.endpoint(), rounds),
    expand: (path) => parts.expand(path),
    qualify: (path) => `${id}:${path}`,
    localPathOf: () => undefined,
    lookout: () => remoteLookout(rounds, () => bridge.endpoint()),
    mode: async () => (await policy()).mode,

    async open(folder) {
      const client = clientOf({ endpoint: bridge.endpoint() });
      const root = parts.expand(folder);
      return new RemoteSource(client, root, () => learnSecrets(client), { knownMode, refuse });
    },
    async refusalOf({ command, folder }) {
      const current = await policy();
      const action = { command, folder: folder && parts.expand(folder) };
      return allows(current, action) ? undefined : refuse(current.mode);
    },
    async probe(withinMs) {
      try {
        if (withinMs) {
          await rounds.ask(() => bridge.endpoint(), [], withinMs);
          return undefined;
        }

        const endpoint = bridge.endpoint();
        // Connecting has limits of its own, and takes longer when the binary has to be copied.
        await endpoint.link?.connect();
        await clientOf({ endpoint }, PROBE_TIMEOUT_MS).health();
        return undefined;
      } catch (error) {
        return messageOf(error);
      }
    },
  };
}
