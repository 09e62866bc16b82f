import { join } from 'node:path';
import type { CallContext } from '../../core/agent/tool.ts';
import { SECOND } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { writeFileAtomic } from '../../core/base/files.ts';
import { shortHash } from '../../core/base/hash.ts';
import { clip } from '../../core/base/text.ts';
import { RESULTS_FOLDER } from '../../core/store/sessions.ts';
import type { Services } from '../services.ts';
import { download, type Download } from './download.ts';
import { readFeed } from './feeds.ts';
import { toMarkdown } from './markdown.ts';
import { parseWebUrl, redirectCheck } from './urls.ts';

export type FetchContext = Pick<Services, 'clock' | 'workspace' | 'standingApprovals' | 'sessions'>;

/** For the download and the parsing together. */
const TIME_LIMIT_MS = 60 * SECOND;
const LONGEST_INLINE_TEXT = 12_000;
const PREVIEW_LENGTH = 8000;

/** Takes the place of a session's folder when the owner calls a tool directly. */
const SESSIONLESS_FOLDER = 'downloads';

const ACCEPT_PAGE = 'text/html, text/markdown, text/plain;q=0.9, */*;q=0.5';
const ACCEPT_FEED = 'application/rss+xml, application/atom+xml, application/xml;q=0.9, */*;q=0.5';

export function fetchRaw(context: FetchContext, url: string, call: CallContext): Promise<object> {
  return fetchThen(
    context,
    call,
    { url, accept: '*/*' },
    ({ status, contentType, bytes, text }) => {
      const heading = { statusCode: status, contentType };
      if (text === undefined) {
        const filePath = save(context, call, bytes, 'bin');
        const message = 'The response is binary, so it was saved and not read.';
        return { ...heading, filePath, sizeBytes: bytes.length, message };
      }
      return { ...heading, ...inlineOrSaved(context, call, 'content', text) };
    },
  );
}

export function fetchMarkdown(
  context: FetchContext,
  url: string,
  call: CallContext,
): Promise<object> {
  return fetchThen(context, call, { url, accept: ACCEPT_PAGE }, async (page, signal) => {
    const text = textOf(page);
    const markdown = isHtml(page.contentType, text)
      ? await toMarkdown(text, page.url, signal)
      : text;
    return inlineOrSaved(context, call, 'markdown', markdown);
  });
}

export function fetchFeed(
  context: FetchContext,
  { url, limit }: { url: string; limit: number },
  call: CallContext,
): Promise<object> {
  return fetchThen(context, call, { url, accept: ACCEPT_FEED }, (page, signal) =>
    readFeed(textOf(page), page.url, limit, signal),
  );
}

function fetchThen(
  context: FetchContext,
  call: CallContext,
  { url, accept }: { url: string; accept: string },
  read: (page: Download, signal: AbortSignal) => Promise<object> | object,
): Promise<object> {
  const start = parseWebUrl(url);
  const { allowHosts } = context.workspace.config.current().web;
  const checkRedirect = redirectCheck(context.standingApprovals, call, url);
  const limit = { clock: context.clock, ms: TIME_LIMIT_MS, signal: call.signal };

  return withDeadline(limit, async (signal) => {
    const page = await download(start, { allowHosts, accept, signal, checkRedirect });
    const moved = page.url.href !== start.href;
    return { url, ...(moved && { finalUrl: page.url.href }), ...(await read(page, signal)) };
  });
}

/** The text of a page that is worth parsing. */
function textOf({ url, status, contentType, text }: Download): string {
  if (status >= 300) {
    const message = `${url.host} answered with status ${status}. Check the URL; wget shows the answer.`;
    throw new JeevesError('HTTP_ERROR', message);
  }

  if (text === undefined) {
    const message = `The response is binary (${contentType || 'no type'}). wget can save it.`;
    throw new JeevesError('BINARY_FILE', message);
  }
  if (!text.trim()) {
    throw new JeevesError('NO_CONTENT', `${url.host} sent an empty answer. Check the URL.`);
  }
  return text;
}

function isHtml(contentType: string, text: string): boolean {
  return contentType ? /html/i.test(contentType) : /^\s*<(!doctype|html|head|body)\b/i.test(text);
}

function inlineOrSaved(
  context: FetchContext,
  call: CallContext,
  field: 'content' | 'markdown',
  text: string,
): object {
  if (text.length <= LONGEST_INLINE_TEXT) return { [field]: text };

  const masked = context.workspace.masker.text(text);
  const saved = call.byOwner ? masked : foldLongLines(masked);
  return {
    [field]: clip(masked, PREVIEW_LENGTH),
    filePath: save(context, call, saved, field === 'markdown' ? 'md' : 'txt'),
    lineCount: saved.replace(/\n$/, '').split('\n').length,
    sizeBytes: Buffer.byteLength(saved),
    message: 'This is only the start. Page through filePath with session_read_file.',
  };
}

/** A model pages by lines, and could never reach the end of minified JSON or HTML. */
function foldLongLines(text: string): string {
  return text
    .split('\n')
    .flatMap((line) => line.match(/.{1,4000}/gsu) ?? '')
    .join('\n');
}

/** The name is ours alone: nothing that a server says can choose where its answer lands. */
function save(
  { sessions }: FetchContext,
  call: CallContext,
  content: string | Buffer,
  extension: string,
): string {
  const digest = shortHash(content, 12);
  const folder = sessions.folderOf(call.sessionId ?? SESSIONLESS_FOLDER);
  const path = join(folder, RESULTS_FOLDER, `web-${digest}.${extension}`);
  writeFileAtomic(path, content, { flush: false });
  return path;
}
