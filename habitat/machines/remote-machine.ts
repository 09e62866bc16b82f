// A bridge that the owner runs on another machine. Jeeves neither builds nor stops it.
import { JeevesError } from '../core/base/errors.ts';
import type { Project } from '../core/workspace/config.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import type { Endpoint } from './bridge-protocol.ts';
import type { RunningBridge } from '../sandbox/runtimes/runtime.ts';

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/;

export function remoteBridge(project: Project, workspace: Workspace): RunningBridge {
  return {
    endpoint: endpointOf(project, workspace),
    notes: [`${project.id} is on another machine, where its owner starts and stops the bridge.`],
    ended: new Promise(() => {}),
    stop: async () => {},
  };
}

function endpointOf({ id, remote }: Project, workspace: Workspace): Endpoint {
  if (!remote) throw new JeevesError('BRIDGE_NOT_FOUND', `${id} has no remote bridge.`);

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
