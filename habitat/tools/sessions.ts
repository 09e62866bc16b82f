import type { ToolSet } from '../agent/tool.ts';

export const sessionToolSet: ToolSet<object> = {
  name: 'sessions',
  description: 'Read past conversations',
  createTools: () => [],
};
