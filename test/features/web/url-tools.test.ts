import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, vi } from 'vitest';
import { MINUTE } from '../../../habitat/core/base/clock.ts';
import { redirectCheck } from '../../../habitat/features/web/urls.ts';
import { createJeeves } from '../../support/habitat.ts';
import { modelCalls, reachesRun } from './model.ts';
import { redirectTo, serveSite, typed } from './site.ts';

const FETCHERS = ['wget', 'markify', 'parse_feed'];

const ARTICLE = `<!doctype html><html><head><title>Brewing tea</title><script>track()</script></head>
<body><nav><a href="/">Home</a> <a href="/shop">Shop now</a></nav><article><h1>Brewing tea</h1>
<p>Warm the pot first, then add <b>one spoon</b> for each cup. ${'Let it stand a while. '.repeat(20)}</p>
<p>See <a href="/water">the note on water</a> as well.</p>
<pre><code class="language-sh">brew --minutes 4</code></pre></article>
<footer>Cookie settings</footer></body></html>`;

const RSS = `<?xml version="1.0"?><rss version="2.0"><channel><title>Releases</title>
<item><title>Fish &amp; chips</title><link>/v2</link>
<description><![CDATA[<style>p{}</style><p>It&#8217;s&nbsp;<b>faster</b>: 1 &lt; 2</p>]]></description>
<pubDate>Mon, 07 Jan 2030 09:00:00 +0100</pubDate></item>
<item><title>First</title></item></channel></rss>`;

const ATOM = `<feed xmlns="http://www.w3.org/2005/Atom"><title>Notes</title><entry><title>One</title>
<link rel="edit" href="https://a.test/edit"/><link href="https://a.test/one"/>
<summary>Short</summary><updated>2030-01-07T09:00:00Z</updated></entry></feed>`;

async function withSite(pages, env = {}) {
  const site = await serveSite(pages);
  const jeeves = await createJeeves({ config: { web: { allowHosts: [site.host] } }, env });
  const get = (tool, path, more = {}) => jeeves.tool(tool, { url: site.url + path, ...more });
  return { site, jeeves, get };
}

describe('wget', () => {
  it('gives the status, type and text, of an error page too', async () => {
    const { site, get } = await withSite({ '/a': typed('{"up":true}', 'application/json') });

    expect(await get('wget', '/a')).toEqual({
      url: `${site.url}/a`,
      statusCode: 200,
      contentType: 'application/json',
      content: '{"up":true}',
    });
    expect(await get('wget', '/b')).toMatchObject({ statusCode: 404, content: 'No such page' });
  });

  it.each([
    ['Latin-1', Buffer.from('café', 'latin1'), 'text/plain; charset=iso-8859-1', 'café'],
    ['UTF-8 that claims Latin-1', Buffer.from('café'), 'text/plain; charset=iso-8859-1', 'cafÃ©'],
    ['Latin-1 that declares nothing', Buffer.from('café', 'latin1'), 'text/plain', 'caf\ufffd'],
    ['an unknown charset as UTF-8', Buffer.from('café'), 'text/plain; charset=none', 'café'],
    [
      "a page's own charset",
      Buffer.from('<meta charset=cp1252>\x80', 'latin1'),
      'text/html',
      '<meta charset=cp1252>€',
    ],
    [
      'declared UTF-16',
      Buffer.from('чай и кофе', 'utf16le'),
      'text/plain; charset=utf-16le',
      'чай и кофе',
    ],
    ['UTF-16', Buffer.from('\ufeffcafé', 'utf16le'), 'text/plain', 'café'],
    ['Shift JIS', Buffer.from([0x92, 0x83]), 'text/plain; charset=shift_jis', '茶'],
  ])('reads %s', async (_name, bytes, type, content) => {
    const { get } = await withSite({ '/': typed(bytes, type) });

    expect(await get('wget', '/')).toMatchObject({ content });
  });

  it('saves a large answer whole, and a binary one unread', async () => {
    const text = 'a line of text\n'.repeat(5000);
    const picture = Buffer.from([0x89, 0x50, 0, 1, 2]);
    const { get } = await withSite({
      '/text': typed(text, 'text/plain'),
      '/picture': typed(picture, 'image/png'),
    });

    const large = await get('wget', '/text');
    expect(large).toMatchObject({ lineCount: 5000, sizeBytes: text.length });
    expect(large.content.length).toBeLessThanOrEqual(8000);
    expect(readFileSync(large.filePath, 'utf8')).toBe(text);

    const binary = await get('wget', '/picture');
    expect(binary.content).toBeUndefined();
    expect(readFileSync(binary.filePath)).toEqual(picture);
  });

  it('lets a model page to the end of one very long line', async () => {
    const { site, jeeves } = await withSite({
      '/': typed(`${'x'.repeat(50_000)}END`, 'text/plain'),
    });
    const { filePath, lineCount } = await modelCalls(jeeves, 'wget', { url: site.url });

    const page = await modelCalls(jeeves, 'session_read_file', {
      path: filePath,
      offset: lineCount - 1,
    });
    expect(page).toMatchObject({ content: expect.stringMatching(/END$/), hasMore: false });
  });

  it('keeps a known secret out of a saved file', async () => {
    const pages = { '/': typed(`hunter2-hunter2\n${'x\n'.repeat(20_000)}`, 'text/plain') };
    const { get } = await withSite(pages, { DEPLOY_TOKEN: 'hunter2-hunter2' });

    expect(readFileSync((await get('wget', '/')).filePath, 'utf8')).toMatch(/^\[secret\]\n/);
  });

  it('stops at 10 MB, counted after decompression', async () => {
    const packed = gzipSync(Buffer.alloc(11 * 1024 * 1024, 'a'));
    const { get } = await withSite({
      '/': typed(packed, 'text/plain', { 'content-encoding': 'gzip' }),
    });

    expect(await get('wget', '/')).toMatchObject({ error: 'RESPONSE_TOO_LARGE' });
  });

  it('gives up on a server that never answers', async () => {
    const { site, jeeves, get } = await withSite({ '/': () => new Promise(() => {}) });

    const result = get('wget', '/');
    await vi.waitUntil(() => site.hits.length > 0, 20_000);
    await jeeves.clock.advance(MINUTE);
    expect(await result).toMatchObject({ error: 'TIMEOUT' });
  });

  it('follows redirects, but not in a circle', async () => {
    const pages = { '/old': redirectTo('/new'), '/new': 'here', '/loop': redirectTo('/loop') };
    const { site, get } = await withSite(pages);

    expect(await get('wget', '/old')).toMatchObject({
      finalUrl: `${site.url}/new`,
      content: 'here',
    });
    expect(await get('wget', '/loop')).toMatchObject({ error: 'FETCH_FAILED' });
  });

  it('says so when the connection is cut', async () => {
    const { get } = await withSite({ '/': () => Promise.reject(new Error('cut')) });

    expect((await get('wget', '/')).message).toMatch(/closed the connection/);
  });
});

describe('markify', () => {
  it('gives the main content as Markdown, with whole links', async () => {
    const { site, get } = await withSite({ '/tea': ARTICLE });
    const { markdown } = await get('markify', '/tea');

    expect(markdown).toMatch(/^# Brewing tea\n\nWarm the pot first, then add \*\*one spoon\*\*/);
    expect(markdown).toContain(`[the note on water](${site.url}/water)`);
    expect(markdown).toContain('```sh\nbrew --minutes 4\n```');
    expect(markdown).not.toMatch(/Shop now|Cookie|track\(/);
    expect(site.hits).toEqual(['/tea']);
  });

  it('reads a page without <html> or <body>, and passes plain text through', async () => {
    const pages = {
      '/bare': '<h2>Hours</h2><p>Nine to five</p>',
      '/md': typed('* a_b', 'text/plain'),
    };
    const { get } = await withSite(pages);

    expect((await get('markify', '/bare')).markdown).toContain('Nine to five');
    expect((await get('markify', '/md')).markdown).toBe('* a_b');
  });

  it.each([
    ['/missing', 'HTTP_ERROR'],
    ['/pdf', 'BINARY_FILE'],
    ['/app', 'NO_CONTENT'],
  ])('gives an error for %s, never an empty page', async (path, error) => {
    const app = '<html><body><div id="root"></div><script>render()</script></body></html>';
    const { get } = await withSite({ '/pdf': typed('%PDF-1.7', 'application/pdf'), '/app': app });

    expect(await get('markify', path)).toMatchObject({ error });
  });
});

describe('parse_feed', () => {
  it('reads RSS, with plain text, whole links and ISO times', async () => {
    const { site, get } = await withSite({ '/': typed(`\ufeff${RSS}`, 'application/rss+xml') });

    expect(await get('parse_feed', '/', { limit: 1 })).toMatchObject({
      format: 'rss',
      feed: { title: 'Releases' },
      items: [
        {
          title: 'Fish & chips',
          link: `${site.url}/v2`,
          description: 'It’s faster: 1 < 2',
          pubDate: '2030-01-07T08:00:00.000Z',
        },
      ],
      itemCount: 1,
      totalCount: 2,
    });
  });

  it('reads Atom, whatever type the server gives it', async () => {
    const { get } = await withSite({ '/': ATOM });

    expect(await get('parse_feed', '/')).toMatchObject({
      format: 'atom',
      items: [{ title: 'One', link: 'https://a.test/one', description: 'Short' }],
    });
  });

  it('says that a page is no feed', async () => {
    const { get } = await withSite({ '/': ARTICLE });

    expect(await get('parse_feed', '/')).toMatchObject({ error: 'NOT_A_FEED' });
  });
});

describe.each(FETCHERS)('a model that calls %s', (tool) => {
  it('cannot reach loopback, even with a URL that the owner typed', async () => {
    const site = await serveSite({ '/': RSS });
    const jeeves = await createJeeves();

    const result = await modelCalls(jeeves, tool, { url: site.url }, `Read ${site.url}`);
    expect(result).toMatchObject({ error: 'PRIVATE_ADDRESS' });
    expect(site.hits).toEqual([]);
  });

  it('cannot reach it through a redirect, or a host that was allowed with a tap', async () => {
    const inside = await serveSite({ '/': RSS });
    const { site, jeeves } = await withSite({ '/': redirectTo(inside.url) });
    jeeves.services.standingApprovals.add('host', '127.0.0.1');

    for (const url of [site.url, inside.url]) {
      expect(await modelCalls(jeeves, tool, { url })).toMatchObject({ error: 'PRIVATE_ADDRESS' });
    }
    expect(inside.hits).toEqual([]);
  });

  it('cannot read a file, directly or through a redirect', async () => {
    const { site, jeeves } = await withSite({ '/': redirectTo(import.meta.url) });

    for (const url of [import.meta.url, site.url]) {
      expect(await modelCalls(jeeves, tool, { url })).toMatchObject({ error: 'INVALID_URL' });
    }
  });
});

describe.each(FETCHERS)('the gate of %s', (tool) => {
  const url = 'https://docs.test/guide?page=2';

  it('lets through a URL that the owner typed, and not one that the model added to', async () => {
    const jeeves = await createJeeves();

    expect(await reachesRun(jeeves, tool, { url }, `See ${url}.`)).toBe(true);
    expect(await reachesRun(jeeves, tool, { url: `${url}&note=private` })).toBe(false);
  });

  it('lets through any URL on a host that was allowed', async () => {
    const jeeves = await createJeeves();
    const definition = jeeves.services.agents.toolsFor().find(({ name }) => name === tool);
    const request = await definition.gate({ url }, { knowsUrl: () => false });
    expect(request).toEqual({ summary: 'Fetch from docs.test', detail: url, host: 'docs.test' });

    jeeves.services.standingApprovals.add('host', request.host);
    expect(await reachesRun(jeeves, tool, { url })).toBe(true);
    expect(await reachesRun(jeeves, tool, { url: 'https://docs.test.other.test/' })).toBe(false);
  });
});

describe('a link in a web result', () => {
  const link = 'https://docs.test/next';

  it.each([
    ['wget', `${'<p>filler</p>\n'.repeat(2000)}<a href="${link}">next</a>`],
    ['markify', ARTICLE.replace('/water', link)],
    ['parse_feed', RSS.replace('/v2', link)],
  ])('of %s may be followed without approval', async (tool, page) => {
    const { site, jeeves } = await withSite({ '/': page });
    expect(await reachesRun(jeeves, 'wget', { url: link })).toBe(false);

    await modelCalls(jeeves, tool, { url: site.url });
    expect(await reachesRun(jeeves, 'wget', { url: link })).toBe(true);
  });

  it('does not count when the page only repeats what the model asked', async () => {
    const echo = (request) =>
      new Response(`Nothing for ${new URL(request.url).searchParams.get('q')}`);
    const { site, jeeves } = await withSite({ '/': echo });

    const result = await modelCalls(jeeves, 'wget', {
      url: `${site.url}/?q=${encodeURIComponent(link)}`,
    });
    expect(result.content).toContain(link);
    expect(await reachesRun(jeeves, 'wget', { url: link })).toBe(false);
  });
});

describe('an open redirect on an allowed host', () => {
  it('does not carry a composed URL on to another host', async () => {
    const { standingApprovals } = (await createJeeves()).services;
    standingApprovals.add('host', 'docs.test');
    const start = 'https://docs.test/out?to=other';
    const check = redirectCheck(standingApprovals, { knowsUrl: () => false }, start);

    expect(() => check(new URL('https://other.test/?note=private'))).toThrow(/another host/);
    expect(() => check(new URL('https://docs.test/moved'))).not.toThrow();
    expect(redirectCheck(standingApprovals, { knowsUrl: () => true }, start)).toBeUndefined();
  });
});
