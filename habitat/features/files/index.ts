import type { ToolSet } from '../../core/agent/tool.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import type { FileToolsContext } from './places.ts';
import { listDirectoryTool, readFileTool, ripgrepTool } from './read.ts';
import { pruneSentFiles, sendFileTool } from './send.ts';
import { writeFileTool } from './write.ts';

export { within } from './places.ts';

const TOOLS = [readFileTool, writeFileTool, listDirectoryTool, ripgrepTool, sendFileTool];

export const fileToolSet: ToolSet<FileToolsContext> = {
  name: 'file-operations',
  description: 'Read, search, write and send the files of the work dir and of projects',
  createTools: (context) => TOOLS.map((create) => create(context)),
};

export function filesFeature({ workspace }: Pick<Services, 'workspace'>): Feature {
  return { prune: (now) => pruneSentFiles(workspace, now) };
}
