// The one way to the Bot API. Its errors tell "Telegram refused" from "no answer came", and never
// hold the token, which grammY's own errors carry in their causes.
import type { RawApi } from 'grammy';
// This build of grammY uses the platform's fetch and abort signals, and loads no second HTTP client.
import { Api, GrammyError, HttpError } from 'grammy/web';
import { codeOf, JeevesError, MASK, messageOf, MINUTE, SECOND } from '../../habitat/internal.ts';
import type { Clock } from '../../habitat/internal.ts';

export interface Connection {
  token: string;
  /** For a self-hosted Bot API server. */
  apiRoot?: string;
  fetch: typeof fetch;
  clock: Clock;
}

interface CallOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
}

type Method = keyof RawApi;
type Params<M extends Method> = Parameters<RawApi[M]>[0];
type Result<M extends Method> = Awaited<ReturnType<RawApi[M]>>;

export const TRANSFER_TIMEOUT_MS = 5 * MINUTE;
const CALL_TIMEOUT_MS = 30 * SECOND;
const TOKEN = /^(\d+):[\w-]+$/;
const NEVER_CONNECTED = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|CERT/;

export class TelegramError extends Error {
  /** The Bot API's error code. Undefined when no answer came. */
  readonly status: number | undefined;
  readonly retryAfterMs: number | undefined;
  /** The id that a group took when it became a supergroup. */
  readonly movedTo: number | undefined;

  constructor(message: string, refusal?: Pick<GrammyError, 'error_code' | 'parameters'>) {
    super(message);
    this.name = 'TelegramError';
    this.status = refusal?.error_code;
    this.movedTo = refusal?.parameters.migrate_to_chat_id;
    const seconds = refusal?.parameters.retry_after;
    this.retryAfterMs = seconds === undefined ? undefined : seconds * SECOND;
  }

  /** Whether the call may have taken effect all the same. A gateway can fail after passing it on. */
  get isOutcomeUnknown(): boolean {
    return this.status === undefined ? !NEVER_CONNECTED.test(this.message) : this.status >= 500;
  }
}

export function isRefusal(error: unknown, ...statuses: number[]): error is TelegramError {
  return error instanceof TelegramError && statuses.includes(error.status ?? 0);
}

/** As long as Telegram asks, or else twice as long after each failure, up to half a minute. */
export function retryDelay(error: unknown, failures: number): number {
  const asked = error instanceof TelegramError ? error.retryAfterMs : undefined;
  return asked ?? Math.min(SECOND * 2 ** (failures - 1), 30 * SECOND);
}

export class BotApi {
  readonly botId: number;
  readonly #connection: Connection;
  readonly #root: string;
  readonly #raw: RawApi;

  constructor(connection: Connection) {
    const { token, apiRoot = 'https://api.telegram.org' } = connection;
    const botId = TOKEN.exec(token)?.[1];
    if (!botId) throw invalidToken('The bot token should look like 123456789:AbC-dEf.');
    if (!/^https?:$/.test(URL.parse(apiRoot)?.protocol ?? '')) {
      const message = 'TELEGRAM_API_ROOT should be a URL, such as http://localhost:8081.';
      throw new JeevesError('INVALID_INPUT', message);
    }

    this.botId = Number(botId);
    this.#connection = connection;
    this.#root = apiRoot.replace(/\/+$/, '');
    const fetch = (url: string, init: RequestInit): Promise<Response> => this.#fetch(url, init);
    this.#raw = new Api(token, { apiRoot: this.#root, fetch: fetch as never }).raw;
  }

  call<M extends Method>(method: M, params: Params<M>, options?: CallOptions): Promise<Result<M>> {
    const send = this.#raw[method] as (...args: unknown[]) => Promise<Result<M>>;
    // For a method without parameters, grammY takes the signal first.
    return this.#guarded((signal) => (params ? send(params, signal) : send(signal)), options);
  }

  /** Fetches a file by the path that `getFile` gave. */
  download(path: string, signal: AbortSignal): Promise<Uint8Array> {
    const { fetch, token } = this.#connection;
    const read = async (limit: AbortSignal): Promise<Uint8Array> => {
      const response = await fetch(`${this.#root}/file/bot${token}/${path}`, { signal: limit });
      if (!response.ok) throw await statusError(response);
      return response.bytes();
    };
    return this.#guarded(read, { signal, timeoutMs: TRANSFER_TIMEOUT_MS });
  }

  /** A gateway's error page is no JSON, and grammY would report it as a syntax error. */
  async #fetch(url: string, init: RequestInit): Promise<Response> {
    const response = await this.#connection.fetch(url, init);
    if (response.status >= 500) throw await statusError(response);
    return response;
  }

  async #guarded<T>(
    work: (signal: AbortSignal) => Promise<T>,
    { signal, timeoutMs = CALL_TIMEOUT_MS }: CallOptions = {},
  ): Promise<T> {
    signal?.throwIfAborted();
    const limit = new AbortController();
    const abort = (): void => limit.abort();
    const cancelTimer = this.#connection.clock.after(timeoutMs, abort);
    signal?.addEventListener('abort', abort);
    try {
      return await work(limit.signal);
    } catch (error) {
      signal?.throwIfAborted();
      if (limit.signal.aborted) throw new TelegramError(`no answer in ${timeoutMs / SECOND} s`);
      throw this.#translate(error instanceof HttpError ? error.error : error);
    } finally {
      cancelTimer();
      signal?.removeEventListener('abort', abort);
    }
  }

  #translate(error: unknown): TelegramError {
    const hide = (text: string): string => text.replaceAll(this.#connection.token, MASK);
    if (error instanceof TelegramError) return error;
    if (error instanceof GrammyError) {
      return new TelegramError(hide(String(error.description)), error);
    }
    if (error instanceof SyntaxError) return new TelegramError("the answer was not the Bot API's");

    const cause = error instanceof Error && error.cause ? error.cause : error;
    return new TelegramError(hide(codeOf(cause) ?? messageOf(cause)));
  }
}

async function statusError(response: Response): Promise<TelegramError> {
  await response.body?.cancel();
  const refusal = { error_code: response.status, parameters: {} };
  return new TelegramError(`HTTP ${response.status}`, refusal);
}

/** Telegram answers 401 to a token that it does not know, and 404 to one that it cannot read. */
export function asTokenError(error: unknown): JeevesError | undefined {
  if (!isRefusal(error, 401, 404)) return undefined;
  return invalidToken(`Telegram refused the bot token (${error.status}): it is wrong or revoked.`);
}

function invalidToken(cause: string): JeevesError {
  const remedy = 'Send /token to @BotFather, and put its answer in TELEGRAM_BOT_TOKEN.';
  return new JeevesError('TELEGRAM_TOKEN_INVALID', `${cause} ${remedy}`);
}

export function describeOutage(error: unknown): string {
  return `Cannot reach Telegram (${messageOf(error)}). Check the network.`;
}

/** Asks Telegram whose token this is. */
export async function checkToken(connection: Connection): Promise<{ username: string }> {
  const api = new BotApi(connection);
  try {
    const { username } = await api.call('getMe', undefined, { timeoutMs: 10 * SECOND });
    return { username };
  } catch (error) {
    throw asTokenError(error) ?? new JeevesError('TELEGRAM_UNREACHABLE', describeOutage(error));
  }
}
