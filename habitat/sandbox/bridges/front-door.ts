// The loopback port of a bridge that has been started by name. A sandbox has no network of its
// own, so this passes each request on to it, under the same rules as the bridge's own listener.
import { hash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import type { HttpAnswer } from '../../machines/bridge-protocol.ts';

const FIRST_PORT = 10_000;
const LAST_PORT = 20_000;
const LARGEST_REQUEST = 4 * 1024 * 1024;
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

export interface FrontDoorOptions {
  preferredPort?: number;
  /** The token that /mcp asks for. Without one it is open to every program on this machine. */
  token?: string;
  forward(body: Buffer, signal: AbortSignal): Promise<HttpAnswer>;
  /** The token that /control asks for. There, GET checks the bridge and DELETE stops it. */
  controlToken: string;
  check(): Promise<void>;
  stop(): void;
}

export interface FrontDoor {
  port: number;
  close(): Promise<void>;
}

export async function openFrontDoor(options: FrontDoorOptions): Promise<FrontDoor> {
  const server = createServer((request, response) => {
    const gone = new AbortController();
    response.once('close', () => gone.abort());

    void answer(request, options, gone.signal)
      .catch((error: unknown): HttpAnswer => ({ status: 502, body: messageOf(error) }))
      .then(({ status, contentType = 'text/plain; charset=utf-8', body }) => {
        if (status === 401) response.setHeader('www-authenticate', 'Bearer');
        if (status === 405) response.setHeader('allow', 'POST');
        response.writeHead(status, { 'content-type': contentType }).end(body);
      });
  });
  server.keepAliveTimeout = 0;

  const close = (): Promise<void> =>
    new Promise((resolve) => server.close(() => resolve()).closeAllConnections());
  return { port: await listen(server, options.preferredPort), close };
}

async function answer(
  request: IncomingMessage,
  options: FrontDoorOptions,
  signal: AbortSignal,
): Promise<HttpAnswer> {
  const { headers, method, url } = request;
  const isControl = url === '/control';
  const token = isControl ? options.controlToken : options.token;

  if (headers.origin || headers['sec-fetch-site'] || !LOOPBACK_HOST.test(headers.host ?? '')) {
    return { status: 403, body: 'The bridge does not serve browsers.' };
  }
  if (token && !isSame(headers.authorization?.replace(/^bearer /i, '') ?? '', token)) {
    return { status: 401, body: "Send the bridge's token as Authorization: Bearer TOKEN." };
  }
  if (isControl) {
    if (method === 'DELETE') setImmediate(() => options.stop());
    else await options.check();
    return { status: 200, body: 'ok' };
  }

  if (url !== '/mcp') return { status: 404, body: 'The endpoint is /mcp.' };
  if (method !== 'POST') return { status: 405, body: 'Send a POST.' };
  if (!/^application\/json\b/i.test(headers['content-type'] ?? '')) {
    return { status: 415, body: 'Send Content-Type: application/json.' };
  }

  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= LARGEST_REQUEST) chunks.push(chunk);
  }
  if (size > LARGEST_REQUEST) return { status: 413, body: 'A request holds at most 4 MiB.' };
  return options.forward(Buffer.concat(chunks), signal);
}

function isSame(given: string, wanted: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', wanted, 'buffer'));
}

async function listen(server: Server, preferred: number | undefined): Promise<number> {
  const range = Array.from({ length: LAST_PORT - FIRST_PORT + 1 }, (_, step) => FIRST_PORT + step);
  for (const port of preferred ? [preferred, ...range] : range) {
    try {
      await once(server.listen(port, '127.0.0.1'), 'listening');
      return port;
    } catch (error) {
      if (codeOf(error) !== 'EADDRINUSE' && codeOf(error) !== 'EACCES') throw error;
    }
  }
  const message = `No port from ${FIRST_PORT} to ${LAST_PORT} is free. Set mcpPort in config.json.`;
  throw new JeevesError('BRIDGE_START_FAILED', message);
}
