import { Installation } from '../../driver/installation.ts';
import { expectNoText, expectShape, expectText } from '../../expect.ts';
import { serveOnLoopback } from '../../stand-ins/loopback.ts';
import { TavilyStandIn } from '../../stand-ins/tavily.ts';
import type { Suite } from '../../suite.ts';

const PAGES: Record<string, [type: string, body: string]> = {
  '/stock': ['application/json', '{"teapots":12}'],
  '/tea': [
    'text/html',
    `<html><head><title>Brewing</title></head><body><nav><a href="/">Menu</a></nav>
     <article><p>Warm the pot, then add <b>one spoon</b> for each cup.</p></article></body></html>`,
  ],
  '/feed': [
    'application/rss+xml',
    `<rss version="2.0"><channel><title>News</title>
     <item><title>Teapots are back</title><link>https://shop.example/teapots</link></item>
     </channel></rss>`,
  ],
};

const SEARCH_HIT = {
  title: 'Green tea',
  url: 'https://tea.example/green',
  content: 'Brew at 80 degrees.',
};

export async function checkWeb(suite: Suite): Promise<void> {
  const site = await serveOnLoopback((request) => {
    const [type = 'text/plain', body] = PAGES[new URL(request.url).pathname] ?? [];
    return new Response(body, { status: body ? 200 : 404, headers: { 'content-type': type } });
  });
  suite.onEnd(() => site.close());

  const tavily = new TavilyStandIn([SEARCH_HIT]);
  const env = await suite.serve('Tavily', tavily, () => tavily.searches.length);

  const config = { web: { allowHosts: [`127.0.0.1:${site.port}`] } };
  const jeeves = new Installation(suite, { config, env });

  await suite.check('wget gives a response as it is', async () => {
    expectShape(await jeeves.tool('wget', { url: `${site.url}/stock` }), {
      statusCode: 200,
      content: '{"teapots":12}',
    });
  });

  await suite.check("markify gives a page's main content, without its menu", async () => {
    const { markdown } = await jeeves.tool<{ markdown: string }>('markify', {
      url: `${site.url}/tea`,
    });
    expectText(markdown, '# Brewing', 'add **one spoon** for');
    expectNoText(markdown, 'Menu');
  });

  await suite.check('parse_feed lists the items of a feed', async () => {
    expectShape(await jeeves.tool('parse_feed', { url: `${site.url}/feed` }), {
      items: [{ title: 'Teapots are back', link: 'https://shop.example/teapots' }],
    });
  });

  await suite.check('search gives the results of Tavily', async () => {
    expectShape(await jeeves.tool('search', { query: 'green tea' }), { results: [SEARCH_HIT] });
  });
}
