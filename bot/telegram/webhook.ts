// Webhook mode. Telegram takes a 200 as the confirmation, so that is sent only once the update is
// stored; after anything else it offers the update again.
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Update, WebhookInfo } from 'grammy/types';
import { codeOf, JeevesError, messageOf, MINUTE, SECOND, sleep } from '../../habitat/internal.ts';
import { isSameSecret } from './access.ts';
import type { BotContext } from './context.ts';
import { asTokenError, describeOutage, isRefusal, isUnknownMethod } from './errors.ts';
import type { HealthMonitor } from './health.ts';
import { WANTED_UPDATES, type Intake } from './intake.ts';
import { untilAnswered } from './retry.ts';

export interface WebhookOptions {
  /** The public HTTPS address, which a proxy passes on to the port. */
  url: string;
  port: number;
  /** Default: 127.0.0.1. */
  host?: string;
}

const SECRET = /^[\w-]{1,256}$/;
const LARGEST_UPDATE_BYTES = 1024 * 1024;
const CHECK_EVERY_MS = MINUTE;

export class Webhook {
  readonly #context: BotContext;
  readonly #health: HealthMonitor;
  readonly #options: WebhookOptions;
  readonly #secret: string;
  #cannotStore = false;

  constructor(context: BotContext, health: HealthMonitor, options: WebhookOptions, token: string) {
    this.#context = context;
    this.#health = health;
    this.#options = options;
    // Derived, so that it is the same after a restart and updates on their way still pass.
    this.#secret =
      context.workspace.env('TELEGRAM_WEBHOOK_SECRET') ??
      createHmac('sha256', token).update('webhook').digest('hex');

    if (!SECRET.test(this.#secret)) {
      const message = 'TELEGRAM_WEBHOOK_SECRET takes up to 256 letters, digits, _ and -.';
      throw new JeevesError('INVALID_INPUT', message);
    }
    if (!URL.canParse(options.url)) {
      const message = 'Give the webhook as a whole URL, such as https://example.com/jeeves.';
      throw new JeevesError('INVALID_INPUT', message);
    }
  }

  /** Serves until the bot stops. The webhook stays set, so Telegram keeps what arrives after that. */
  async run(intake: Intake, onReady: (port: number) => void): Promise<never> {
    const server = createServer({ requestTimeout: 30 * SECOND }, (request, response) => {
      this.#receive(request, intake).then(
        (status) => response.writeHead(status, status === 200 ? {} : { connection: 'close' }).end(),
        () => response.destroy(),
      );
    });

    try {
      const port = await this.#listen(server);
      await this.#register();
      this.#health.ok();
      onReady(port);
      for (;;) {
        await sleep(this.#context.clock, CHECK_EVERY_MS, this.#context.stopping);
        await this.#check();
      }
    } finally {
      await new Promise((resolve) => server.close(resolve).closeAllConnections());
    }
  }

  async #listen(server: Server): Promise<number> {
    const { port, host = '127.0.0.1' } = this.#options;
    try {
      await once(server.listen({ port, host }), 'listening');
      return (server.address() as AddressInfo).port;
    } catch (error) {
      const cause = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
      const message = `Cannot listen on ${host}:${port} (${cause}). Choose another --port.`;
      throw new JeevesError('WEBHOOK_FAILED', message);
    }
  }

  async #register(): Promise<void> {
    const { api, stopping } = this.#context;
    const webhook = {
      url: this.#options.url,
      secret_token: this.#secret,
      allowed_updates: WANTED_UPDATES,
      // With more, the messages of one chat could overtake each other.
      max_connections: 1,
    };
    try {
      const set = (): Promise<true> => api.call('setWebhook', webhook, { signal: stopping });
      await untilAnswered(this.#context, this.#health, set);
    } catch (error) {
      if (!isRefusal(error, 400, 404)) throw asTokenError(error) ?? error;
      throw new JeevesError(
        'WEBHOOK_FAILED',
        `Telegram refused the webhook (${error.message}). It needs a public https:// URL on port ` +
          '443, 80, 88 or 8443.',
      );
    }
  }

  /** Returns the HTTP status. Any path will do, since proxies rewrite them. */
  async #receive(request: IncomingMessage, intake: Intake): Promise<number> {
    if (request.method !== 'POST') return 405;
    const secret = String(request.headers['x-telegram-bot-api-secret-token'] ?? '');
    if (!isSameSecret(secret, this.#secret)) return 401;

    const body = await readBody(request);
    if (!body) return 413;
    const update = parseUpdate(body);
    if (!update) return 400;
    if (this.#context.stopping.aborted) return 503;

    try {
      intake.take(update);
      this.#cannotStore = false;
      this.#health.ok();
      return 200;
    } catch (error) {
      this.#cannotStore = true;
      this.#health.fail(`${messageOf(error)} New messages wait at Telegram, for up to a day.`);
      return 503;
    }
  }

  /** Silence proves nothing here, so Telegram is asked how its deliveries are going. */
  async #check(): Promise<void> {
    const { api, stopping } = this.#context;
    try {
      const problem = this.#problemIn(
        await api.call('getWebhookInfo', undefined, { signal: stopping }),
      );
      if (this.#cannotStore) return;
      if (problem) this.#health.fail(problem);
      else this.#health.ok();
    } catch (error) {
      stopping.throwIfAborted();
      if (isUnknownMethod(error)) return;
      const fatal = asTokenError(error);
      if (fatal) throw fatal;
      this.#health.fail(`${describeOutage(error)} Jeeves keeps trying.`);
    }
  }

  #problemIn({ url, pending_update_count, last_error_message }: WebhookInfo): string | undefined {
    if (url !== this.#options.url) {
      return "Another program has changed this bot's webhook. Stop it, and restart Jeeves.";
    }
    if (pending_update_count === 0 || !last_error_message) return undefined;
    return `Telegram cannot reach the webhook (${last_error_message}). Check the proxy before it.`;
  }
}

/** Undefined for a body past the limit. */
async function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= LARGEST_UPDATE_BYTES) chunks.push(chunk);
  }
  return size <= LARGEST_UPDATE_BYTES ? Buffer.concat(chunks) : undefined;
}

function parseUpdate(body: Buffer): Update | undefined {
  try {
    const update = JSON.parse(body.toString()) as Update;
    return Number.isInteger(update.update_id) ? update : undefined;
  } catch {
    return undefined;
  }
}
