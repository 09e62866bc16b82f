// What skills, work-dir tools and MCP servers share. Nothing here imports those three features:
// the wiring hands them to `Extensions`, which reports on them all.
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import type { Extensions } from './extensions.ts';
import { problemNotices } from './notices.ts';
import { toolsCommand } from './tools-command.ts';

export { Extensions, type ExtensionFeature } from './extensions.ts';
export * from './inventory.ts';
export * from './manifest.ts';
export { portableSchema } from './portable-schema.ts';

/** Lists the tools, and tells the chat of whatever did not load. */
export function extensionsFeature(
  { agents, database }: Pick<Services, 'agents' | 'database'>,
  extensions: Extensions,
): Feature {
  return {
    commands: [toolsCommand(agents, extensions)],
    beforeStep: problemNotices(database, extensions),
  };
}
