// One JSON-RPC request to a bridge. The server is stateless and answers in plain JSON, so a POST is
// the whole of the protocol, and no MCP library has to load.
import * as http from 'node:http';
import { formatDuration, systemClock } from '../core/base/clock.ts';
import { JeevesError, messageOf } from '../core/base/errors.ts';
import { clip, formatBytes } from '../core/base/text.ts';

export const PROTOCOL_VERSION = '2025-06-18';
const LARGEST_ANSWER = 192 * 1024 * 1024;

export interface Endpoint {
  url: URL;
  /** Takes the place of the URL's host and port. */
  socketPath?: string;
  token?: string;
}

interface RequestOptions {
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface HttpAnswer {
  status: number;
  contentType?: string;
  body: string;
}

export async function callMethod<Result>(
  endpoint: Endpoint,
  method: string,
  params: object,
  options: RequestOptions,
): Promise<Result> {
  const request = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
  const { status, body } = await sendRequest(endpoint, request, options);
  const place = endpoint.url.origin;

  if (status === 401) {
    const remedy = 'Give Jeeves the token that the bridge was started with.';
    throw new JeevesError('BRIDGE_UNAUTHORIZED', `The bridge at ${place} said 401. ${remedy}`);
  }
  const answer = parseAnswer<Result>(body);
  if (answer?.error) throw new JeevesError('BRIDGE_COMMAND_FAILED', messageOf(answer.error));
  if (answer?.result) return answer.result;

  throw new JeevesError(
    status >= 500 ? 'BRIDGE_UNREACHABLE' : 'BRIDGE_COMMAND_FAILED',
    `${place} did not answer as a bridge does (HTTP ${status}: ${clip(body.trim(), 200)}). ` +
      'Check the URL, and that the bridge is running.',
  );
}

function parseAnswer<Result>(body: string): { result?: Result; error?: unknown } | undefined {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/** Ending the request, by the signal or the time limit, also ends the command that it runs. */
export async function sendRequest(
  { url, socketPath, token }: Endpoint,
  body: string | Buffer,
  { timeoutMs, signal, method = 'POST' }: RequestOptions & { method?: string },
): Promise<HttpAnswer> {
  const { request: open } = url.protocol === 'https:' ? await import('node:https') : http;
  const headers = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...(token && { authorization: `Bearer ${token}` }),
  };

  return new Promise((resolve, reject) => {
    const fail = (error: unknown): void => {
      const place = socketPath ? 'in the sandbox' : `at ${url.origin}`;
      const cause = messageOf(error) || 'the connection was refused';
      const message = `The bridge ${place} cannot be reached: ${cause}. Check that it is running.`;
      reject(signal?.aborted ? signal.reason : new JeevesError('BRIDGE_UNREACHABLE', message));
    };

    const request = open(url, { method, socketPath, headers, signal }, (response) => {
      const chunks: Buffer[] = [];
      let size = 0;
      response.on('error', fail);
      response.on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size <= LARGEST_ANSWER) return;
        request.destroy(new Error(`its answer is over ${formatBytes(LARGEST_ANSWER)}`));
      });
      response.on('end', () => {
        resolve({
          status: response.statusCode ?? 0,
          contentType: response.headers['content-type'],
          body: Buffer.concat(chunks).toString(),
        });
      });
    });

    // The network keeps real time, whichever clock the rest of Jeeves was given.
    const cancel = systemClock.after(timeoutMs, () =>
      request.destroy(new Error(`no answer in ${formatDuration(timeoutMs)}`)),
    );
    request.on('close', cancel);
    request.on('error', fail).end(body);
  });
}
