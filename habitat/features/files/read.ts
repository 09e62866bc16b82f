import { join } from 'node:path';
import * as z from 'zod';
import { defineTool, type ToolDefinition } from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { findLoneKeyLines } from '../../core/base/masking/private-keys.ts';
import { hide } from '../../core/base/masking/spans.ts';
import { hideCredentials } from '../../git/url.ts';
import { fileMask } from '../../machines/file-mask.ts';
import { readPage } from '../../machines/pages.ts';
import { search } from '../../machines/search.ts';
import { locate, target, type FileToolsContext, type Place } from './places.ts';

const PAGE_ENTRIES = 300;
/** The result of the owner's own call goes to no model, so it may be longer. */
const OWNER_CHARACTERS = 500_000;

const offsetInput = z.number().int().min(0).optional();

export function readFileTool(context: FileToolsContext): ToolDefinition {
  return defineTool({
    name: 'read_file',
    description:
      'Read a text file. In file tools, path is relative to project agentId, else the work dir. ' +
      'offset (from 0) and limit count lines.',
    input: z.object({ ...target, offset: offsetInput, limit: z.number().int().min(1).optional() }),
    audience: 'both',
    repeatable: true,
    activity: ({ path }) => `Reading ${path}`,

    async run(input, call) {
      const place = await locate(context, input, call);
      const page = await readPage(place.source, place.path, {
        offset: input.offset,
        limit: input.limit,
        maxCharacters: call.byOwner ? OWNER_CHARACTERS : undefined,
        mask: maskFor(context, place),
        signal: call.signal,
      });
      return { path: input.path, ...page };
    },
  });
}

export function listDirectoryTool(context: FileToolsContext): ToolDefinition {
  return defineTool({
    name: 'list_directory',
    description: 'List a folder.',
    input: z.object({ ...target, path: z.string().default('.'), offset: offsetInput }),
    audience: 'both',
    repeatable: true,
    activity: ({ path, agentId }) => `Looking in ${folderName(path, agentId)}`,

    async run(input, call) {
      const { source, path } = await locate(context, input, call);
      const info = await source.stat(path);
      if (!info) {
        throw new JeevesError('FILE_NOT_FOUND', `${input.path} does not exist. Check the path.`);
      }
      if (!info.isDirectory) {
        throw new JeevesError('NOT_A_DIRECTORY', `${input.path} is a file. Use read_file for it.`);
      }

      const all = (await source.list(path)).sort((a, b) => (a.name < b.name ? -1 : 1));
      const { offset = 0 } = input;
      const entries = all
        .slice(offset, offset + PAGE_ENTRIES)
        .map(({ name, isDirectory }) => ({ name, isDir: isDirectory }));
      const paging = { total: all.length, hasMore: offset + entries.length < all.length };
      return { path: input.path, entries, ...(entries.length < all.length && paging) };
    },
  });
}

export function ripgrepTool(context: FileToolsContext): ToolDefinition {
  return defineTool({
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

    async run(input, call) {
      const { pattern, caseSensitive = false, maxResults = 100 } = input;
      const fileType = input.fileType?.replace(/^\*?\./, '').toLowerCase();
      if (fileType && !/^[a-z\d]{1,20}$/.test(fileType)) {
        throw new JeevesError('INVALID_INPUT', 'Give fileType as an extension, such as ts or py.');
      }

      const place = await locate(context, input, call);
      const { matches, truncated, note } = await search(place.source, {
        pattern,
        path: place.path,
        caseSensitive,
        maxResults,
        maxCharacters: call.byOwner ? OWNER_CHARACTERS : undefined,
        fileType,
        // A line of a private key comes here without the marker that would show it.
        mask: (line, path) =>
          maskFor(context, { ...place, path })(hide(line, findLoneKeyLines(line))),
        signal: call.signal,
      });

      // Each file is spelled so that read_file finds it with the same agentId, or the same lack of one.
      const respell = (file: string): string =>
        call.projectId || input.agentId
          ? file
          : join(input.path, place.path === '.' ? file : file.slice(place.path.length));
      return {
        pattern,
        path: input.path,
        matches: matches.map((match) => ({ ...match, file: respell(match.file) })),
        count: matches.length,
        truncated,
        ...(note && { note }),
      };
    },
  });
}

/** People put tokens in the URLs of their remotes, which git then keeps in its own files. */
export function maskFor(context: FileToolsContext, place: Place): (text: string) => string {
  const { masker } = context.workspace;
  const isGitFile = /(^|\/)\.git(\/|$)/i.test(place.realPath);
  const mask = fileMask(masker, place.path, place.project);
  return (text) => mask(isGitFile ? hideCredentials(text) : text);
}

function folderName(path: string, agentId: string | undefined): string {
  return path === '.' || path === '' ? (agentId ?? 'the work dir') : path;
}
