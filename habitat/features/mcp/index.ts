import type { ExtensionFeature } from '../extensions/index.ts';
import type { McpServer, McpServices } from './server.ts';
import { McpServers } from './servers.ts';

/** The tools of the servers under `mcpServers`. Only the orchestrator gets them. */
export function mcpFeature(services: McpServices): ExtensionFeature {
  const servers = new McpServers(services);
  const eachServer = async (work: (server: McpServer) => Promise<void>): Promise<void> => {
    await Promise.all(servers.followConfig().map(work));
  };

  return {
    async prepare(projectId, { startingUp }) {
      if (projectId) return;
      // At start-up the stored lists of tools are read, and no server is started.
      if (startingUp) servers.followConfig();
      else await eachServer((server) => server.prepare());
    },
    addedTools: () => servers.inventory(),
    retryFailed: () => eachServer((server) => server.retry()),
    checkAll: () => eachServer((server) => server.check()),
    start: () => servers.followConfig().forEach((server) => server.giveHeadStart()),
    stop: () => servers.close(),
  };
}
