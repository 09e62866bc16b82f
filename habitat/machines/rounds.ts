// All that the watches of one machine want to know again and again travels in one request, and only
// the answers that have changed come back: see `bridge-go/round.go`.
import { setImmediate as othersHaveAsked } from 'node:timers/promises';
import { MINUTE, SECOND, type Clock } from '../core/base/clock.ts';
import { codeOf, messageOf } from '../core/base/errors.ts';
import { clientOf, type HabitatBridgeClient } from './bridge-client.ts';
import type { Endpoint } from './bridge-protocol.ts';

/** A tool's name, a space, and its arguments as JSON. */
type Question = string;

/** A tool's data, or why it failed. */
export interface Answer {
  data?: unknown;
  code?: string;
  message?: string;
  /** When the bridge first gave it, by the bridge's clock. */
  at?: number;
}

interface Round {
  name?: string;
  at?: number;
  answers?: Record<Question, Answer>;
}

const TIMEOUT_MS = 10 * SECOND;
const FORGET_AFTER_MS = 2 * MINUTE;
/** A bridge from before there were rounds takes a request for each question, so it is asked less. */
const OLD_BRIDGE_EVERY_MS = 5 * SECOND;
const OLD_BRIDGE_AT_ONCE = 16;

export function questionOf(tool: string, args: object): Question {
  return `${tool} ${JSON.stringify(args)}`;
}

export class Rounds {
  /** When the latest round that was answered began, on the monotonic clock. */
  takenAt = -Infinity;

  readonly #clock: Clock;
  readonly #askedAt = new Map<Question, number>();
  readonly #answers = new Map<Question, Answer>();
  #name: string | undefined;
  #isOldBridge = false;
  #taking: Promise<void> | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  isOlderThan(ms: number): boolean {
    const allowed = this.#isOldBridge ? Math.max(ms, OLD_BRIDGE_EVERY_MS) : ms;
    return this.#clock.monotonic() - this.takenAt >= allowed;
  }

  /**
   * Answers that are less than `maxAgeMs` old. An answer stays the same object until it changes.
   * Throws when the bridge cannot be reached.
   */
  async ask(endpoint: () => Endpoint, questions: Question[], maxAgeMs: number): Promise<Answer[]> {
    const now = this.#clock.monotonic();
    const since = this.isOlderThan(maxAgeMs) ? now - maxAgeMs : -Infinity;
    for (;;) {
      for (const question of questions) this.#askedAt.set(question, this.#clock.monotonic());
      const answers = questions.flatMap((question) => this.#answers.get(question) ?? []);
      if (this.takenAt > since && answers.length === questions.length) return answers;

      await (this.#taking ??= this.#take(endpoint).finally(() => (this.#taking = undefined)));
    }
  }

  async #take(endpointNow: () => Endpoint): Promise<void> {
    await othersHaveAsked();
    const startedAt = this.#clock.monotonic();
    for (const [question, askedAt] of this.#askedAt) {
      if (startedAt - askedAt > FORGET_AFTER_MS) this.#askedAt.delete(question);
    }

    try {
      const endpoint = endpointNow();
      // Connecting has limits of its own, and takes longer when the binary has to be copied.
      await endpoint.link?.connect();
      const client = clientOf({ endpoint }, TIMEOUT_MS);
      await this.#exchange(client).catch((error: unknown) => {
        this.#name = undefined;
        if (codeOf(error) === 'UNKNOWN_ROUND') return this.#exchange(client);
        if (messageOf(error).includes('unknown tool')) return this.#askOneByOne(client);
        throw error;
      });
      this.takenAt = startedAt;
    } catch (error) {
      this.takenAt = -Infinity;
      throw error;
    }
  }

  async #exchange(client: HabitatBridgeClient): Promise<void> {
    const after = this.#name;
    const add = [...this.#askedAt.keys()].filter((one) => !after || !this.#answers.has(one));
    const drop = [...this.#answers.keys()].filter((one) => !this.#askedAt.has(one));
    for (const question of drop) this.#answers.delete(question);

    const args = { after, ...(add.length > 0 && { add }), ...(drop.length > 0 && { drop }) };
    const { structuredContent } = await client.callTool('bridge_round', args);
    const { name = after, at, answers = {} } = (structuredContent ?? {}) as Round;
    if (!add.every((question) => answers[question])) {
      throw new Error('The bridge left questions of a round unanswered.');
    }
    for (const [question, answer] of Object.entries(answers)) {
      this.#answers.set(question, { ...answer, at });
    }
    this.#name = name;
    this.#isOldBridge = false;
  }

  async #askOneByOne(client: HabitatBridgeClient): Promise<void> {
    this.#isOldBridge = true;
    const waiting = [...this.#askedAt.keys()];
    while (waiting.length > 0) {
      const some = waiting.splice(0, OLD_BRIDGE_AT_ONCE);
      await Promise.all(
        some.map(async (one) => this.#answers.set(one, await answerOf(client, one))),
      );
    }
  }
}

async function answerOf(client: HabitatBridgeClient, question: Question): Promise<Answer> {
  const [tool = ''] = question.split(' ', 1);
  try {
    const args = JSON.parse(question.slice(tool.length)) as object;
    return { data: (await client.callTool(tool, args)).structuredContent };
  } catch (error) {
    if (codeOf(error) === 'BRIDGE_UNREACHABLE') throw error;
    return { code: codeOf(error), message: messageOf(error) };
  }
}
