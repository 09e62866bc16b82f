// A machine behind a bridge that its owner runs there. Jeeves neither builds nor stops that bridge.
import { SECOND } from '../core/base/clock.ts';
import { JeevesError, messageOf } from '../core/base/errors.ts';
import type { FileSource } from '../core/base/file-source.ts';
import type { Project } from '../core/workspace/config.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import { clientOf } from './bridge-client.ts';
import type { Endpoint } from './bridge-protocol.ts';
import type { Machine, MachineBridge } from './machine.ts';
import type { RemoteSecrets } from './remote-secrets.ts';
import { RemoteSource } from './remote-source.ts';

const PROBE_TIMEOUT_MS = 10 * SECOND;
const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/;

type Remote = NonNullable<Project['remote']>;

export class RemoteMachine implements Machine {
  readonly id: string;
  readonly name: string;
  readonly hasLink = true;
  readonly bridge: MachineBridge;
  readonly #projectId: string;
  readonly #secrets: RemoteSecrets;

  /** `remote` is that project's key in config.json. */
  constructor(projectId: string, remote: Remote, workspace: Workspace, secrets: RemoteSecrets) {
    const { url, tokenSecret } = remote;
    this.id = this.name = new URL(url).host;
    this.bridge = { url, tokenSecret, endpoint: () => endpointOf(projectId, remote, workspace) };
    this.#projectId = projectId;
    this.#secrets = secrets;
  }

  async open(folder: string): Promise<FileSource> {
    const client = clientOf({ endpoint: this.bridge.endpoint() });
    return new RemoteSource(client, folder, () => this.#secrets.refresh(this.#projectId, client));
  }

  qualify(path: string): string {
    return `${this.id}:${path}`;
  }

  expand(path: string): string {
    return path;
  }

  localPathOf(): undefined {}

  async probe(): Promise<string | undefined> {
    try {
      await clientOf({ endpoint: this.bridge.endpoint() }, PROBE_TIMEOUT_MS).health();
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }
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
