import type { ToolSet } from './core/agent/tool.ts';
import { fileToolSet } from './features/files/index.ts';
import { externalInteractionsToolSet, sessionToolSet } from './features/history/index.ts';
import { agentManagementToolSet, agentRunnerToolSet } from './features/projects/index.ts';
import type { Services } from './features/services.ts';
import { timeToolSet } from './features/time/index.ts';
import { searchToolSet, urlToolSet } from './features/web/index.ts';

export const TOOL_SETS: readonly ToolSet<Services>[] = [
  agentRunnerToolSet,
  agentManagementToolSet,
  fileToolSet,
  timeToolSet,
  urlToolSet,
  searchToolSet,
  sessionToolSet,
  externalInteractionsToolSet,
];

/** The groups of tools that every habitat has. Features such as bridges and skills add their own. */
export const standardToolSets: readonly { name: string; description: string }[] = [...TOOL_SETS];
