// The one way in over HTTP. Whatever takes requests, such as Telegram's webhook, gives its routes to
// `listen`. The routing library loads only then, so a bot that polls does without it.
import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Hono } from 'hono';
import { codeOf, JeevesError, messageOf, SECOND, type Logger } from '../../habitat/internal.ts';

export interface Address {
  /** With 0, the system picks a free one. */
  port: number;
  /** Default: 127.0.0.1. */
  host?: string;
}

/** Adds routes. Of two that match a request, the one that was added first answers it. */
export type Routes = (app: Hono) => Promise<void> | void;

export interface Listener extends AsyncDisposable {
  port: number;
}

export const LOOPBACK = '127.0.0.1';

/** A sender has this long for its whole request. */
const REQUEST_TIMEOUT_MS = 30 * SECOND;

/** Serves the routes until it is disposed of, which also ends the connections that are open. */
export async function listen(
  { port, host = LOOPBACK }: Address,
  routes: Routes[],
  logger: Logger,
): Promise<Listener> {
  const { Hono } = await import('hono');
  const { createAdaptorServer } = await import('@hono/node-server');

  const app = new Hono();
  app.use(async (context, next) => {
    await next();
    // A sender who was refused may not keep the connection.
    if (!context.res.ok) context.header('connection', 'close');
  });
  app.onError((error, context) => {
    if (!context.req.raw.signal.aborted) logger.warn('An HTTP request failed', { error });
    return context.body(null, 500);
  });
  for (const add of routes) await add(app);

  // The library's own requests work with its middleware only once it has replaced `Request` and
  // `Response` for the whole process. It may not do that, so the routes get ordinary requests.
  const server = createAdaptorServer({
    overrideGlobalObjects: false,
    fetch: ({ url, method, headers, body, signal }) =>
      app.fetch(new Request(url, { method, headers, body, signal, duplex: 'half' })),
    hostname: host,
    serverOptions: { requestTimeout: REQUEST_TIMEOUT_MS },
  }) as Server;
  await once(server.listen({ port, host }), 'listening').catch((error: unknown) => {
    const cause = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
    const message = `Cannot listen on ${host}:${port} (${cause}). Choose another port.`;
    throw new JeevesError('LISTEN_FAILED', message);
  });

  return {
    port: (server.address() as AddressInfo).port,
    [Symbol.asyncDispose]: () =>
      new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
