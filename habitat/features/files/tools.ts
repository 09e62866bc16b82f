import * as z from 'zod';
import { defineTool, type ToolSet } from '../../core/agent/tool.ts';
import type { FileToolsContext } from './places.ts';
import { listDirectory, readFile, ripgrep } from './read.ts';
import { sendFile } from './send.ts';
import { gateWrite, writeFile } from './write.ts';

const target = { path: z.string(), agentId: z.string().optional() };
const offset = z.number().int().min(0).optional();

export const fileToolSet: ToolSet<FileToolsContext> = {
  name: 'file-operations',
  description: 'Read, search, write and send the files of the work dir and of projects',

  createTools: (context) => [
    defineTool({
      name: 'read_file',
      description:
        'Read a text file. In file tools, path is relative to project agentId, else the work dir. ' +
        'offset (from 0) and limit count lines.',
      input: z.object({ ...target, offset, limit: z.number().int().min(1).optional() }),
      audience: 'both',
      repeatable: true,
      activity: ({ path }) => `Reading ${path}`,
      run: (input, call) => readFile(context, input, call),
    }),

    defineTool({
      name: 'write_file',
      description: 'Write a whole file. Free under notes/; elsewhere the owner approves the diff.',
      input: z.object({ ...target, content: z.string() }),
      repeatable: false,
      activity: ({ path }) => `Writing ${path}`,
      gate: (input, call) => gateWrite(context, input, call),
      run: (input, call) => writeFile(context, input, call),
    }),

    defineTool({
      name: 'list_directory',
      description: 'List a folder.',
      input: z.object({ ...target, path: z.string().default('.'), offset }),
      audience: 'both',
      repeatable: true,
      activity: ({ path, agentId }) => `Looking in ${folderName(path, agentId)}`,
      run: (input, call) => listDirectory(context, input, call),
    }),

    defineTool({
      name: 'ripgrep',
      description: 'Search files by regex. Skips git-ignored ones unless path names them.',
      input: z.object({
        pattern: z.string().min(1).max(1000),
        ...target,
        path: z.string().default('.'),
        caseSensitive: z.boolean().optional(),
        maxResults: z.number().int().min(1).max(1000).optional(),
        fileType: z.string().optional(),
      }),
      audience: 'both',
      repeatable: true,
      activity: ({ path, agentId }) => `Searching ${folderName(path, agentId)}`,
      run: (input, call) => ripgrep(context, input, call),
    }),

    defineTool({
      name: 'send_file',
      description: 'Send a file or picture to the chat.',
      input: z.object({ ...target, caption: z.string().optional() }),
      audience: 'both',
      repeatable: true,
      activity: ({ path }) => `Sending ${path}`,
      run: (input, call) => sendFile(context, input, call),
    }),
  ],
};

function folderName(path: string, agentId: string | undefined): string {
  return path === '.' || path === '' ? (agentId ?? 'the work dir') : path;
}
