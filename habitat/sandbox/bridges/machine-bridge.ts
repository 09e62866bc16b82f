import { portOf } from '../../core/base/addresses.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { clientOf } from '../../machines/bridge-client.ts';
import type { Machine } from '../../machines/machine.ts';
import { summaryOf, type Probe, type ProjectBridge, type ServedBridge } from './project-bridge.ts';

/** The bridge of a project on another machine, if it is on one. Jeeves neither starts nor stops it. */
export function machineBridge(projectId: string, machine: Machine): ProjectBridge | undefined {
  const { bridge } = machine;
  if (!bridge) return undefined;

  const probe = async (): Promise<Probe> => {
    const problem = await machine.probe();
    return problem === undefined ? { state: 'up' } : { state: 'down', problem };
  };

  const serve = async (): Promise<ServedBridge> => {
    if (!bridge.url) {
      const message = `${projectId} is on ${machine.name}, whose bridge starts by itself and has no URL.`;
      throw new JeevesError('BRIDGE_NOT_FOUND', message);
    }
    const endpoint = bridge.endpoint();
    const client = clientOf({ endpoint });
    await client.connect();
    return {
      mcpUrl: endpoint.url.href,
      port: portOf(endpoint.url),
      token: endpoint.token,
      tokenSecret: bridge.tokenSecret,
      notes: [`${projectId} is on another machine, where its owner starts and stops the bridge.`],
      client,
      stop: async () => {},
    };
  };

  return {
    probe,
    summarise: async () => ({
      ...summaryOf(projectId, await probe()),
      runtime: 'remote',
      mcpUrl: bridge.url,
    }),
    client: () => clientOf({ endpoint: bridge.endpoint() }),
    serve,
    serveDetached: async () => ({ ...(await serve()), wasRunning: true }),
  };
}
