import type { AnyFeed } from 'feedsmith';
import { JeevesError } from '../../core/base/errors.ts';
import { clip, collapseSpaces } from '../../core/base/text.ts';
import { parseInThread } from './parser-thread.ts';

const LONGEST_TEXT = 500;
/** As much of an item's HTML as is looked at for that text. */
const LONGEST_HTML = 20_000;

interface FeedItem {
  title?: string;
  link?: string;
  description?: string;
  pubDate?: string;
}

export interface Feed {
  format: AnyFeed['format'];
  feed: FeedItem;
  items: FeedItem[];
  itemCount: number;
  totalCount: number;
}

/** Reads RSS, Atom, RDF or JSON Feed into one shape, with plain text, whole links and ISO times. */
export async function readFeed(
  text: string,
  url: URL,
  limit: number,
  signal: AbortSignal,
): Promise<Feed> {
  const call = { library: import.meta.resolve('feedsmith'), name: 'parseFeed', args: [text] };

  const parsed = await parseInThread<AnyFeed>(call, signal).catch((cause: unknown) => {
    const message = `${url.href} is not an RSS, Atom or JSON feed. For a page, use markify.`;
    throw new JeevesError('NOT_A_FEED', message, { cause });
  });

  // Feeds carry HTML inside their XML, so a second round of entities is left once that is parsed.
  const box = (await import('linkedom')).parseHTML('').document.createElement('p');
  const readable = (html: string): string => {
    box.innerHTML = html.slice(0, LONGEST_HTML).replaceAll('<', '&lt;');
    return clip(collapseSpaces(box.textContent ?? ''), LONGEST_TEXT);
  };

  const entries = entriesOf(parsed);
  const [feed = {}, ...items] = entries
    .slice(0, limit + 1)
    .map((entry) => tidy(entry, url, readable));
  const counts = { itemCount: items.length, totalCount: entries.length - 1 };
  return { format: parsed.format, feed, items, ...counts };
}

/** The feed's own heading, then its items. */
function entriesOf({ format, feed }: AnyFeed): FeedItem[] {
  switch (format) {
    case 'rss':
      return [
        feed,
        ...(feed.items ?? []).map((item) => ({
          title: item.title,
          link: item.link ?? (item.guid?.value?.startsWith('http') ? item.guid.value : undefined),
          description: item.description ?? item.content?.encoded,
          pubDate: item.pubDate ?? item.dc?.dates?.[0],
        })),
      ];
    case 'rdf':
      return [
        feed,
        ...(feed.items ?? []).map((item) => ({ ...item, pubDate: item.dc?.dates?.[0] })),
      ];
    case 'atom':
      return [
        { title: feed.title?.value, link: pageLink(feed.links), description: feed.subtitle?.value },
        ...(feed.entries ?? []).map((entry) => ({
          title: entry.title?.value,
          link: pageLink(entry.links),
          description: entry.summary?.value ?? entry.content?.value,
          pubDate: entry.published ?? entry.updated,
        })),
      ];
    case 'json':
      return [
        { title: feed.title, link: feed.home_page_url, description: feed.description },
        ...(feed.items ?? []).map((item) => ({
          title: item.title,
          link: item.url,
          description: item.summary ?? item.content_text ?? item.content_html,
          pubDate: item.date_published,
        })),
      ];
  }
}

function pageLink(links: { href?: string; rel?: string }[] = []): string | undefined {
  return (links.find(({ rel = 'alternate' }) => rel === 'alternate') ?? links[0])?.href;
}

function tidy(
  { title, link, description, pubDate }: FeedItem,
  base: URL,
  readable: (html: string) => string,
): FeedItem {
  const time = Date.parse(pubDate ?? '');
  return {
    title: title && readable(title),
    link: link && (URL.parse(link, base.href)?.href ?? link),
    description: description && readable(withoutTags(description)),
    pubDate: Number.isNaN(time) ? pubDate : new Date(time).toISOString(),
  };
}

function withoutTags(html: string): string {
  return html
    .slice(0, LONGEST_HTML)
    .replace(/<(style|script)\b.*?(<\/\1>|$)/gis, '')
    .replace(/<\/?(p|br|div|li|h\d|tr|td)\b[^<>]*>/gi, ' ')
    .replace(/<\/?[a-z][^<>]*>/gi, '');
}
