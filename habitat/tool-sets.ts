import type { ToolSet } from './agent/tool.ts';
import type { Services } from './conversation/services.ts';
import { agentManagementToolSet } from './tools/agent-management.ts';
import { agentRunnerToolSet } from './tools/agent-runner.ts';
import { externalInteractionsToolSet } from './tools/external-interactions.ts';
import { fileToolSet } from './tools/files.ts';
import { searchToolSet } from './tools/search.ts';
import { sessionToolSet } from './tools/sessions.ts';
import { timeToolSet } from './tools/time.ts';
import { urlToolSet } from './tools/urls.ts';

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
