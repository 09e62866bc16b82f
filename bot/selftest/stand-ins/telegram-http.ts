// The two ways to reach the Telegram stand-in: a `fetch` in process, and a server on loopback.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import type { Params } from './telegram-methods.ts';

export interface WireRequest {
  path: string;
  params: Params;
  signal?: AbortSignal;
}

export interface WireResponse {
  status: number;
  body: string | Uint8Array;
}

/** Rejects when the connection is to be dropped. */
type Handler = (request: WireRequest) => Promise<WireResponse>;

export function asFetch(handle: Handler): typeof fetch {
  return async (input, init) => {
    const signal = init?.signal ?? undefined;
    const checkAborted = (): void => {
      if (signal?.aborted) throw new DOMException('The request was aborted.', 'AbortError');
    };

    const raw = init?.body ?? '';
    const body = typeof raw === 'string' ? raw : await buffer(raw as ReadableStream);
    const params = parseBody(body, new Headers(init?.headers).get('content-type'));
    const path = new URL(input instanceof Request ? input.url : input).pathname;
    checkAborted();

    const answer = await handle({ path, params, signal });
    checkAborted();
    return new Response(answer.body as string, { status: answer.status });
  };
}

export async function serve(handle: Handler): Promise<{ url: string; close(): Promise<void> }> {
  const server = createServer((request, response) => {
    const hungUp = new AbortController();
    response.on('close', () => response.writableEnded || hungUp.abort());

    buffer(request)
      .then((body) => parseBody(body, request.headers['content-type']))
      .then((params) => handle({ path: request.url ?? '', params, signal: hungUp.signal }))
      .then(({ status, body }) => {
        response.writeHead(status, { 'content-type': 'application/json' }).end(body);
      })
      .catch(() => response.destroy());
  });
  server.keepAliveTimeout = 0;
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

function parseBody(body: string | Buffer, contentType?: string | null): Params {
  const boundary = /boundary=(.+)/.exec(contentType ?? '')?.[1];
  if (boundary) return parseForm(Buffer.from(body), boundary);
  return body.length > 0 ? (JSON.parse(body.toString()) as Params) : {};
}

/** By hand, because Node's parser refuses the unquoted file names that grammY sends. */
function parseForm(body: Buffer, boundary: string): Params {
  const fields: Record<string, unknown> = {};
  for (const part of body.toString('latin1').split(`--${boundary}`).slice(1, -1)) {
    const headEnd = part.indexOf('\r\n\r\n');
    const head = Buffer.from(part.slice(0, headEnd), 'latin1').toString();
    const bytes = Buffer.from(part.slice(headEnd + 4, -2), 'latin1');
    const field = /\bname="([^"]*)"/.exec(head)?.[1] ?? '';
    const name = /filename="?([^";\r]*)/.exec(head)?.[1];

    if (name !== undefined) fields[field] = { name, bytes };
    else if (['caption', 'parse_mode', 'document', 'photo'].includes(field)) {
      fields[field] = bytes.toString();
    } else fields[field] = JSON.parse(bytes.toString());
  }

  const attached = (value: unknown): unknown =>
    typeof value === 'string' ? fields[value.replace('attach://', '')] : value;
  return {
    ...fields,
    document: attached(fields.document),
    photo: attached(fields.photo),
  } as Params;
}
