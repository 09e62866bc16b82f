// The proxy that this machine itself has to go through. Its password stays on the host.
import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import { connect, isIPv4, type Socket } from 'node:net';
import { hostOf, isInRange, portOf } from '../../core/base/addresses.ts';
import type { Environment } from '../../core/base/processes.ts';

export const LOOPBACK_HOST = /^((.+\.)?localhost|127(\.\d+){3}|::1)$/;

/** The proxy that the host's variables name for a URL, unless `no_proxy` exempts it. */
export function upstreamFor(target: URL, env: Environment): URL | undefined {
  const read = (name: string) => env[name] || env[name.toUpperCase()];
  const proxy = read(`${target.protocol.slice(0, -1)}_proxy`) || read('all_proxy');
  const exemptions = (read('no_proxy') ?? '').toLowerCase().split(/[\s,]+/);
  if (!proxy || LOOPBACK_HOST.test(hostOf(target))) return undefined;
  if (exemptions.some((entry) => exempts(entry, target))) return undefined;

  const url = URL.parse(proxy.includes('://') ? proxy : `http://${proxy}`);
  if (url && /^(https?|socks5h?):$/.test(url.protocol)) return url;
  throw new Error("this machine's proxy variable is no http, https or socks5 URL");
}

function exempts(entry: string, target: URL): boolean {
  const host = hostOf(target);
  const name = entry.replace(/^\*?\./, '').replace(new RegExp(`:${portOf(target)}$`), '');
  return entry === '*' || isInRange(host, entry) || `.${host}`.endsWith(`.${name}`);
}

export function isSocks(upstream: URL): boolean {
  return upstream.protocol.startsWith('socks');
}

/** Starts a request to an HTTP proxy. `path` names the real target. */
export function requestThrough(upstream: URL, options: http.RequestOptions): http.ClientRequest {
  const login = Buffer.from(loginOf(upstream).join(':')).toString('base64');
  const headers = {
    ...(options.headers as http.OutgoingHttpHeaders),
    ...(upstream.username && { 'proxy-authorization': `Basic ${login}` }),
  };
  const { request } = upstream.protocol === 'https:' ? https : http;
  const host = hostOf(upstream);
  // The certificate is the proxy's, and Node would check it against the Host header.
  const servername = isIPv4(host) ? '' : host;
  return request({ ...options, headers, host, servername, port: portOf(upstream), agent: false });
}

/** A connection to the target, made by the upstream proxy. */
export async function tunnelThrough(
  upstream: URL,
  target: URL,
  signal: AbortSignal,
): Promise<Socket> {
  if (isSocks(upstream)) return tunnelThroughSocks(upstream, target, signal);

  const path = `${target.hostname}:${portOf(target)}`;
  const options = { method: 'CONNECT', path, headers: { host: path }, signal };
  const answer = await once(requestThrough(upstream, options).end(), 'connect');
  const [{ statusCode }, socket, head] = answer as [http.IncomingMessage, Socket, Buffer];
  if (statusCode !== 200) {
    socket.destroy();
    throw new Error(`this machine's proxy answered ${statusCode}`);
  }
  socket.unshift(head);
  return socket;
}

/** RFC 1928, with the login of RFC 1929. */
async function tunnelThroughSocks(upstream: URL, target: URL, signal: AbortSignal) {
  const socket = connect({ host: hostOf(upstream), port: Number(upstream.port || 1080), signal });
  const counted = (text: string) => [Buffer.byteLength(text), ...Buffer.from(text)];
  const refused = new Error("this machine's SOCKS proxy refused");

  async function read(length: number): Promise<Buffer> {
    for (;;) {
      const bytes = socket.read(length) as Buffer | null;
      if (bytes?.length === length) return bytes;
      if (bytes || socket.readableEnded || socket.destroyed) throw refused;
      await once(socket, 'readable', { signal });
    }
  }
  async function ask(message: number[]): Promise<number | undefined> {
    socket.write(Buffer.from(message));
    return (await read(2))[1];
  }

  try {
    const method = await ask([5, 2, 0, 2]);
    const status = method === 2 ? await ask([1, ...loginOf(upstream).flatMap(counted)]) : method;
    const port = portOf(target);
    const request = [5, 1, 0, 3, ...counted(hostOf(target)), port >> 8, port & 255];
    if (status !== 0 || (await ask(request)) !== 0) throw refused;

    // The answer ends with the proxy's own address and port, of a length that its kind decides.
    const [, kind, first = 0] = await read(3);
    await read((kind === 1 ? 3 : kind === 4 ? 15 : first) + 2);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

function loginOf({ username, password }: URL): string[] {
  return [username, password].map(decodeURIComponent);
}
