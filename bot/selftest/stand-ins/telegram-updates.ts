// Updates on their way to the bot, by long polling or by webhook.
import type { Clock } from '../../../habitat/internal.ts';
import { badRequest, Refusal } from './telegram-rules.ts';

export type WireUpdate = { update_id: number } & Record<string, unknown>;

interface Poll {
  offset?: number;
  limit?: number;
  timeout?: number;
  allowed_updates?: string[];
}

interface Webhook {
  url: string;
  secret_token?: string;
  last_error_message?: string;
  allowed_updates?: string[];
}

export class UpdateQueue {
  /** Updates that the bot has not confirmed. */
  pending: WireUpdate[] = [];
  webhook: Webhook | undefined;
  /** The id of the next update. After an idle week, Telegram picks it at random. */
  nextId = 1000;
  readonly #clock: Clock;
  #allowed: string[] = [];
  #endPoll: ((conflict?: Refusal) => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Whether the bot is waiting in a long poll, which means that it has confirmed all before. */
  get isPolling(): boolean {
    return this.#endPoll !== undefined;
  }

  push(kind: string, body: object): WireUpdate {
    const update = { update_id: this.nextId++, [kind]: body };
    if (this.#allowed.length === 0 || this.#allowed.includes(kind)) this.redeliver(update);
    return update;
  }

  /** Offers an update again, as Telegram does when it missed the confirmation. */
  redeliver(update: WireUpdate): void {
    this.pending.push(update);
    this.#endPoll?.();
  }

  async poll(poll: Poll, signal?: AbortSignal): Promise<WireUpdate[]> {
    if (this.webhook) {
      const reason = "can't use getUpdates method while webhook is active; use deleteWebhook first";
      throw new Refusal(409, `Conflict: ${reason}`);
    }
    this.#endPoll?.(pollConflict());
    this.#allowed = poll.allowed_updates ?? this.#allowed;
    this.pending = this.pending.filter((update) => update.update_id >= (poll.offset ?? 0));

    if (this.pending.length === 0 && poll.timeout) await this.#wait(poll.timeout * 1000, signal);
    return this.pending.slice(0, Math.min(poll.limit ?? 100, 100));
  }

  setWebhook(webhook: Webhook): void {
    if (!webhook.url.startsWith('https://')) {
      throw badRequest('bad webhook: An HTTPS URL must be provided for webhook');
    }
    if (webhook.secret_token !== undefined && !/^[\w-]{1,256}$/.test(webhook.secret_token)) {
      throw badRequest('secret token contains unallowed characters');
    }
    this.webhook = webhook;
    this.#allowed = webhook.allowed_updates ?? this.#allowed;
    this.#endPoll?.(new Refusal(409, 'Conflict: terminated by setWebhook request'));
  }

  /**
   * Posts what is pending to the bot's own port, which stands in for the proxy at the public URL.
   * It stops at the first update that is not taken, and returns the HTTP statuses.
   */
  async postTo(port: number): Promise<number[]> {
    if (!this.webhook) throw new Error('The bot has set no webhook.');

    const url = `http://127.0.0.1:${port}${new URL(this.webhook.url).pathname}`;
    const headers = {
      'content-type': 'application/json',
      'x-telegram-bot-api-secret-token': this.webhook.secret_token ?? '',
    };
    const statuses = [];
    while (this.pending.length > 0) {
      const body = JSON.stringify(this.pending[0]);
      const response = await fetch(url, { method: 'POST', headers, body });
      await response.arrayBuffer();
      statuses.push(response.status);
      if (!response.ok) break;
      this.pending.shift();
    }
    return statuses;
  }

  #wait(ms: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const wake = (): void => end();
      const cancelTimer = this.#clock.after(ms, wake);
      const end = (conflict?: Refusal): void => {
        cancelTimer();
        signal?.removeEventListener('abort', wake);
        this.#endPoll = undefined;
        if (conflict) reject(conflict);
        else resolve();
      };
      this.#endPoll = end;
      signal?.addEventListener('abort', wake);
    });
  }
}

export function pollConflict(): Refusal {
  const reason = 'terminated by other getUpdates request; make sure that only one bot is running';
  return new Refusal(409, `Conflict: ${reason}`);
}
