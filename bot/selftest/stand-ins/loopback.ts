import { once } from 'node:events';
import type { Server, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createAdaptorServer } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';

/**
 * The core of a stand-in. To act out a broken network, throw (the connection is reset) or let the
 * response's body fail (it is cut there). `request.signal` fires when the client goes away.
 */
export type Handler = (request: Request) => Response | Promise<Response>;

export interface LoopbackServer {
  /** `http://127.0.0.1:PORT`, with no final slash. */
  url: string;
  port: number;
  /** Also ends open connections, such as a long poll or a stalled stream. */
  close(): Promise<void>;
}

/** Serves a handler on 127.0.0.1. With no port given, the system picks a free one. */
export async function serveOnLoopback(handler: Handler, port = 0): Promise<LoopbackServer> {
  const server = createAdaptorServer({
    overrideGlobalObjects: false,
    async fetch(request, { outgoing }) {
      await relay(handler, request, outgoing as ServerResponse).catch(() => outgoing.destroy());
      return RESPONSE_ALREADY_SENT;
    },
  }) as Server;

  // Node closes idle connections after 5 s, which races with a client on a busy machine.
  server.keepAliveTimeout = 0;
  await once(server.listen({ port, host: '127.0.0.1', backlog: 4096 }), 'listening');

  const address = server.address() as AddressInfo;
  return {
    url: `http://127.0.0.1:${address.port}`,
    port: address.port,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

/** The same handler as a `fetch` function, for a client in this process: no socket is opened. */
export function asFetch(handler: Handler): typeof fetch {
  return async (input, init) => {
    init?.signal?.throwIfAborted();
    const request = new Request(input, init);

    // A Request follows its signal through a weak reference, which a long stall can outlive.
    if (init?.signal) Object.defineProperty(request, 'signal', { value: init.signal });
    return handler(request);
  };
}

/** The library would answer a failure with a 500, where a stand-in has to break the connection. */
async function relay(handler: Handler, request: Request, outgoing: ServerResponse): Promise<void> {
  const response = await handler(request);
  outgoing.writeHead(response.status, [...response.headers].flat());

  // Each chunk leaves before the next is read, so a body that fails is seen as cut, not as absent.
  for await (const chunk of response.body ?? []) {
    await new Promise<void>((resolve, reject) => {
      outgoing.write(chunk, (error) => (error ? reject(error) : resolve()));
    });
  }
  outgoing.end();
}
