import { onTestFinished } from 'vitest';
import { serveOnLoopback } from '../../../bot/selftest/stand-ins/loopback.ts';

type Page = string | ((request: Request) => Response | Promise<Response>);

/** A web site on loopback. A string is a page of HTML, and `hits` lists what was asked for. */
export async function serveSite(pages: Record<string, Page>) {
  const hits: string[] = [];
  const server = await serveOnLoopback((request) => {
    const { pathname, search } = new URL(request.url);
    hits.push(pathname + search);

    const page = pages[pathname];
    if (page === undefined) return new Response('No such page', { status: 404 });
    return typeof page === 'string' ? typed(page, 'text/html')() : page(request);
  });
  onTestFinished(() => server.close());
  return { url: server.url, host: `127.0.0.1:${server.port}`, port: server.port, hits };
}

export function typed(body: string | Uint8Array, type: string, headers = {}) {
  return () => new Response(body, { headers: { 'content-type': type, ...headers } });
}

export function redirectTo(location: string) {
  return () => new Response(null, { status: 302, headers: { location } });
}
