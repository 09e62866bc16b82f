import type { DefuddleOptions, DefuddleResponse } from 'defuddle/node';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { parseInThread } from './parser-thread.ts';

/** Without `useAsync: false`, Defuddle would call other sites, past the address guard. */
const OPTIONS: DefuddleOptions = { markdown: true, useAsync: false };

/** The main content of a page as Markdown, under its title. */
export async function toMarkdown(html: string, url: URL, signal: AbortSignal): Promise<string> {
  const library = import.meta.resolve('defuddle/node');
  const call = { library, name: 'Defuddle', args: [asDocument(html), url.href, OPTIONS] };

  const page = await parseInThread<DefuddleResponse>(call, signal).catch((cause: unknown) => {
    const message = `The page could not be read (${messageOf(cause)}). Try wget for its source.`;
    throw new JeevesError('PARSE_FAILED', message, { cause });
  });

  const content = page.content.trim();
  if (!content) {
    const message = 'The page has no text; it may need JavaScript. Try wget for its source.';
    throw new JeevesError('NO_CONTENT', message);
  }
  return page.title ? `# ${page.title}\n\n${content}` : content;
}

/** HTML may leave out `<html>` and `<body>`. Browsers add them, and Defuddle's parser does not. */
function asDocument(html: string): string {
  if (/<body[\s>]/i.test(html)) return /<html[\s>]/i.test(html) ? html : `<html>${html}</html>`;

  const title = /<title>[^<]{0,1000}<\/title>/i.exec(html)?.[0] ?? '';
  const body = html.replace(title, '').replace(/<(!doctype|\/?html|\/?head)\b[^<>]*>/gi, '');
  return `<html><head>${title}</head><body>${body}</body></html>`;
}
