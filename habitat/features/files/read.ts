import { join } from 'node:path';
import type { CallContext } from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { findLoneKeyLines } from '../../core/base/masking/private-keys.ts';
import { hide } from '../../core/base/masking/spans.ts';
import { hideCredentials } from '../../git/url.ts';
import { fileMask } from '../../machines/file-mask.ts';
import { readPage } from '../../machines/pages.ts';
import { search } from '../../machines/search.ts';
import { locate, type FileToolsContext, type Place, type Target } from './places.ts';

const PAGE_ENTRIES = 300;
/** The owner's own calls fill no model's context, so they may return more. */
const OWNER_CHARACTERS = 500_000;

export async function readFile(
  context: FileToolsContext,
  input: Target & { offset?: number; limit?: number },
  call: CallContext,
): Promise<object> {
  const place = await locate(context, input, call);
  const page = await readPage(place.source, place.path, {
    offset: input.offset,
    limit: input.limit,
    maxCharacters: call.byOwner ? OWNER_CHARACTERS : undefined,
    mask: maskFor(context, place),
    signal: call.signal,
  });
  return { path: input.path, ...page };
}

export async function listDirectory(
  context: FileToolsContext,
  input: Target & { offset?: number },
  call: CallContext,
): Promise<object> {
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
}

interface SearchInput extends Target {
  pattern: string;
  caseSensitive?: boolean;
  maxResults?: number;
  fileType?: string;
}

export async function ripgrep(
  context: FileToolsContext,
  input: SearchInput,
  call: CallContext,
): Promise<object> {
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
    mask: (text, file) => maskMatch(context, { ...place, path: file }, text),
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
}

/** People put tokens in the URLs of their remotes, which git then keeps in its own files. */
export function maskFor(context: FileToolsContext, place: Place): (text: string) => string {
  const { masker } = context.workspace;
  const isGitFile = /(^|\/)\.git(\/|$)/i.test(place.realPath);
  const mask = fileMask(masker, place.path, place.project);
  return (text) => mask(isGitFile ? hideCredentials(text) : text);
}

/** A match is one line, so a line of a private key comes without the marker that would show it. */
function maskMatch(context: FileToolsContext, place: Place, line: string): string {
  return maskFor(context, place)(hide(line, findLoneKeyLines(line)));
}
