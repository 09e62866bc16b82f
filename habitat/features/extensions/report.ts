import type { Services } from '../services.ts';
import { Extensions } from './extensions.ts';
import type { Problem } from './inventory.ts';

interface Listed {
  name: string;
  description: string;
  source: string;
}

/** Loads every skill and added tool, the projects' own too, and asks every MCP server. */
export async function inspectExtensions(
  services: Services,
): Promise<{ skills: Listed[]; tools: Listed[]; problems: Problem[] }> {
  const extensions = Extensions.of(services);
  const agents = [undefined, ...services.projects.list().map(({ id }) => id)];
  await (await extensions.mcpServers())?.checkAll();
  for (const projectId of agents) await extensions.prepare(projectId);

  const skills = agents.map((projectId) => extensions.skills(projectId));
  const tools = extensions.tools();
  return {
    skills: distinct(
      skills
        .flatMap(({ loaded }) => loaded)
        .map(({ name, description, folder }) => ({ name, description, source: folder.origin })),
    ),
    tools: tools.loaded.map(({ definition: { name, description }, origin }) => ({
      name,
      description,
      source: origin,
    })),
    problems: distinct([...skills, tools].flatMap(({ problems }) => problems)),
  };
}

/** The owner's skills turn up once for each agent. */
function distinct<T>(items: T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}
