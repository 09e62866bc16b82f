import type { ToolSet } from '../agent/tool.ts';

export const externalInteractionsToolSet: ToolSet<object> = {
  name: 'external-interactions',
  description: 'Read the Claude Code history of a project',
  createTools: () => [],
};
