// A strict stand-in for Telegram's Bot API. It runs in process through `fetch`, on any clock, or
// on loopback through `listen`.
import type { Clock } from '../../../habitat/internal.ts';
import { asFetch, serveOnLoopback } from './loopback.ts';
import { readParams } from './telegram-params.ts';
import { METHODS, type Params } from './telegram-methods.ts';
import { Person, type Sender } from './telegram-person.ts';
import { badRequest, RateLimits, Refusal, tooManyRequests } from './telegram-rules.ts';
import { BOT, TelegramState } from './telegram-state.ts';
import { pollConflict } from './telegram-updates.ts';

export const OWNER_ID = 1001;

export interface Fault {
  /**
   * - `flood`: 429 with `retryAfter`. `server`: a proxy's 502 page. `conflict`: 409.
   * - `refuse`: 400 with `description`.
   * - `offline`: no connection is made. On loopback it is the same as `drop-before`.
   * - `drop-before`, `drop-after`: the connection is cut before or after the call takes effect.
   * - `hang`: no effect and no answer, until the caller gives up.
   */
  kind:
    'flood' | 'server' | 'conflict' | 'refuse' | 'offline' | 'drop-before' | 'drop-after' | 'hang';
  /** Default: `sendMessage`. A file's download is `download`. */
  method?: string | RegExp;
  chat?: number;
  /** Calls to let through first. */
  skip?: number;
  /** Default: once. */
  times?: number;
  retryAfter?: number;
  description?: string;
}

export interface Call {
  method: string;
  params: Params;
  at: number;
}

const RATE_LIMITED = /^(sendMessage|sendDocument|sendPhoto|editMessage\w+|(un)?pinChatMessage)$/;

export class TelegramStandIn {
  /** The token that it accepts. Change it to revoke the bot's. */
  token = `${BOT.id}:stand-in-token-0123456789abcdefghij`;
  readonly username = BOT.username;
  readonly state: TelegramState;
  readonly calls: Call[] = [];
  /** Calls that broke one of the Bot API's rules, as `method: description`. Faults are not listed. */
  readonly refusals: string[] = [];
  /** How many calls it has turned down for coming too fast. */
  floods = 0;
  /** Hears each call as it arrives. */
  onCall: ((call: Call) => void) | undefined;
  readonly fetch: typeof fetch = asFetch((request) => this.#handle(request));

  readonly #rateLimits: RateLimits | undefined;
  readonly #faults = new Set<Fault & { skip: number; times: number }>();
  #server: { close(): Promise<void> } | undefined;

  constructor({ clock, rateLimits = true }: { clock: Clock; rateLimits?: boolean }) {
    this.state = new TelegramState(clock);
    this.#rateLimits = rateLimits ? new RateLimits() : undefined;
  }

  /** Serves on loopback, and returns the variables that point Jeeves here. */
  async listen(): Promise<
    Record<'TELEGRAM_API_ROOT' | 'TELEGRAM_BOT_TOKEN' | 'TELEGRAM_ALLOWED_USERS', string>
  > {
    const server = await serveOnLoopback((request) => this.#handle(request));
    this.#server = server;
    return {
      TELEGRAM_API_ROOT: server.url,
      TELEGRAM_BOT_TOKEN: this.token,
      TELEGRAM_ALLOWED_USERS: String(OWNER_ID),
    };
  }

  async close(): Promise<void> {
    await this.#server?.close();
    this.#server = undefined;
  }

  /** Someone in a chat. By default the owner, in private. */
  person(sender: Partial<Sender> = {}): Person {
    return new Person(this.state, { user: OWNER_ID, ...sender });
  }

  /** Scripts a fault. Returns a function that ends it early. */
  fail(fault: Fault): () => void {
    const scripted = { skip: 0, times: 1, ...fault };
    this.#faults.add(scripted);
    return () => void this.#faults.delete(scripted);
  }

  clearFaults(): void {
    this.#faults.clear();
  }

  /** The person blocks the bot, or the group removes it. */
  block(chatId: number, blocked = true): void {
    this.state.chat(chatId).blocked = blocked;
  }

  /** Upgrades a group to a supergroup. Unannounced, the bot learns of it only by writing there. */
  migrate(from: number, to: number, { announce = true } = {}): void {
    this.state.chat(to);
    if (announce) this.person({ group: from }).send('', { migrate_to_chat_id: to });
    this.state.chat(from).movedTo = to;
  }

  callsTo(method: string): Call[] {
    return this.calls.filter((call) => call.method === method);
  }

  async #handle(request: Request): Promise<Response> {
    const { signal } = request;
    const params = await readParams(request);
    signal.throwIfAborted();

    const path = new URL(request.url).pathname;
    const [, isFile, token, rest = ''] = /^\/(file\/)?bot([^/]*)\/([^?]*)/.exec(path) ?? [];
    if (token === undefined) return refuse(new Refusal(404, 'Not Found'));
    if (token !== this.token) return refuse(new Refusal(401, 'Unauthorized'));

    const call = { method: isFile ? 'download' : rest, params, at: this.state.clock.now() };
    this.calls.push(call);
    this.onCall?.(call);

    const fault = this.#takeFault(call);
    if (fault && fault.kind !== 'drop-after') return playFault(fault, signal);
    const answer = isFile ? this.#download(rest) : await this.#run(call, signal);
    signal.throwIfAborted();
    return fault ? playFault(fault, signal) : answer;
  }

  async #run({ method, params, at }: Call, signal: AbortSignal): Promise<Response> {
    try {
      const run = Object.hasOwn(METHODS, method) ? METHODS[method] : undefined;
      if (!run) throw new Refusal(404, 'Not Found: method not found');
      if (RATE_LIMITED.test(method)) this.#rateLimits?.spend(Number(params.chat_id), at);

      const result = (await run(this.state, params, signal)) ?? true;
      return Response.json({ ok: true, result });
    } catch (error) {
      const refusal = error instanceof Refusal ? error : badRequest(String(error));
      if (refusal.status === 429) this.floods++;
      // A bot cannot know whether a message still has buttons to take away.
      const isHarmless =
        method === 'editMessageReplyMarkup' && /not modified/.test(refusal.message);
      if ([400, 404, 413].includes(refusal.status) && !isHarmless) {
        this.refusals.push(`${method}: ${refusal.message}`);
      }
      return refuse(refusal);
    }
  }

  #download(path: string): Response {
    const file = this.state.files.get(path.replace('files/', ''));
    return file ? new Response(Buffer.from(file.bytes)) : refuse(new Refusal(404, 'Not Found'));
  }

  #takeFault({ method, params }: Call): Fault | undefined {
    for (const fault of this.#faults) {
      const wanted = fault.method ?? 'sendMessage';
      if (typeof wanted === 'string' ? wanted !== method : !wanted.test(method)) continue;
      if (fault.chat !== undefined && fault.chat !== Number(params.chat_id)) continue;
      if (fault.skip-- > 0) continue;
      if (--fault.times <= 0) this.#faults.delete(fault);
      return fault;
    }
    return undefined;
  }
}

async function playFault(fault: Fault, signal: AbortSignal): Promise<Response> {
  if (fault.kind === 'flood') return refuse(tooManyRequests(fault.retryAfter ?? 1));
  if (fault.kind === 'conflict') return refuse(pollConflict());
  if (fault.kind === 'refuse') return refuse(badRequest(fault.description ?? 'refused'));
  if (fault.kind === 'server') return new Response('<html>502 Bad Gateway</html>', { status: 502 });

  if (fault.kind === 'hang') {
    await new Promise((resolve) => signal.addEventListener('abort', resolve));
  }
  const code = fault.kind === 'offline' ? 'ECONNREFUSED' : 'ECONNRESET';
  throw new TypeError('fetch failed', { cause: Object.assign(new Error(code), { code }) });
}

function refuse({ status, message, parameters }: Refusal): Response {
  const body = { ok: false, error_code: status, description: message, parameters };
  return Response.json(body, { status });
}
