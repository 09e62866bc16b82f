// A machine behind a bridge that its owner runs there. Jeeves neither builds nor stops that bridge.
import { SECOND } from '../core/base/clock.ts';
import { JeevesError, messageOf } from '../core/base/errors.ts';
import type { Project } from '../core/workspace/config.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import { clientOf } from './bridge-client.ts';
import type { Endpoint } from './bridge-protocol.ts';
import type { Machine } from './machine.ts';
import type { LearnSecrets } from './remote-secrets.ts';
import { RemoteSource } from './remote-source.ts';

const PROBE_TIMEOUT_MS = 10 * SECOND;
const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/;

type Remote = NonNullable<Project['remote']>;

/** `remote` is the project's key in config.json. */
export function remoteMachine(
  projectId: string,
  remote: Remote,
  workspace: Workspace,
  learnSecrets: LearnSecrets,
): Machine {
  const { url, tokenSecret } = remote;
  const { host } = new URL(url);
  const endpoint = (): Endpoint => endpointOf(projectId, remote, workspace);

  return {
    id: host,
    name: host,
    hasLink: true,
    bridge: { url, tokenSecret, endpoint },
    async open(folder) {
      const client = clientOf({ endpoint: endpoint() });
      return new RemoteSource(client, folder, () => learnSecrets(projectId, client));
    },
    expand: (path) => path,
    qualify: (path) => `${host}:${path}`,
    localPathOf: () => undefined,
    async probe() {
      try {
        await clientOf({ endpoint: endpoint() }, PROBE_TIMEOUT_MS).health();
        return undefined;
      } catch (error) {
        return messageOf(error);
      }
    },
  };
}

export function endpointOf(id: string, remote: Remote, workspace: Workspace): Endpoint {
  const url = new URL(remote.url);
  if (url.pathname === '/') url.pathname = '/mcp';
  if (url.protocol === 'http:' && !LOOPBACK.test(url.hostname) && !remote.allowHttp) {
    throw new JeevesError(
      'INSECURE_BRIDGE',
      `Plain HTTP would show the token of ${id} to the network. Use HTTPS or an SSH tunnel, or ` +
        'set remote.allowHttp in config.json if the link is private.',
    );
  }

  const token = remote.tokenSecret && workspace.env(remote.tokenSecret)?.trim();
  if (remote.tokenSecret && !token) {
    throw new JeevesError(
      'BRIDGE_UNAUTHORIZED',
      `The token of ${id}'s bridge is not set. Run \`jeeves secrets set ${remote.tokenSecret}\`.`,
    );
  }
  return { url, token };
}
