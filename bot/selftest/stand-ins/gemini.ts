/**
 * A stand-in for the Gemini API that refuses what the real one refuses, and answers from a script.
 * Hand `fetch` to a provider in this process, or `listen()` for one in another.
 */
import { setTimeout as delay } from 'node:timers/promises';
import { unlessAborted } from '../../../habitat/internal.ts';
import { bodyOf, eventsOf, failureResponse, socketError, type Answer } from './gemini-answers.ts';
import { describeRequest, type GeminiRequest } from './gemini-request.ts';
import { BYPASS_SIGNATURE, findFault } from './gemini-rules.ts';
import { countTokens, errorResponse, overflowMessage, type RequestBody } from './gemini-wire.ts';
import { asFetch, serveOnLoopback, type LoopbackServer } from './loopback.ts';

export type { Answer, GeminiRequest };

const GEMINI_KEY = 'stand-in-gemini-key-0123456789';

/** A string is short for `{ text }`. */
export type Responder = (request: GeminiRequest) => Answer | string | Promise<Answer | string>;
export type Step = Answer | string | Responder;

export interface GeminiOptions {
  /** Answers once the script has run out. Without it such a request is refused. */
  respond?: Responder;
  key?: string;
  models?: string[];
  inputTokenLimit?: number;
  /**
   * Accepts the provider's bypass value in the current turn, as the real service does. It is
   * refused by default, because it hides a lost signature.
   */
  allowSignatureBypass?: boolean;
  /** Keeps only the newest requests, for a long run. */
  keepRequests?: number;
  /** How delays are waited for. Pass a fake clock's sleep to use no real timer. */
  sleep?: (ms: number, signal: AbortSignal) => Promise<void>;
}

const MODELS = [
  'gemini-3.8-flash',
  'gemini-3.7-flash',
  'gemini-3.6-flash',
  'gemini-3.5-flash',
  'gemini-3-flash-preview',
  'gemini-flash-latest',
  'gemini-4-argon',
];
const ROUTE = /^\/v1beta\/models(?:\/([^/:]+)(?::(generateContent|streamGenerateContent))?)?$/;

/** An answer that calls one tool. */
export function callTool(name: string, args: unknown = {}): Answer {
  return { calls: [{ name, args }] };
}

export class GeminiStandIn {
  /** The requests that passed the rules, oldest first. */
  readonly requests: GeminiRequest[] = [];
  /** What the rules refused. A failure that the script asked for is not among them. */
  readonly refusals: { status: number; message: string }[] = [];
  /** How many accepted requests held the provider's bypass value anywhere in their history. */
  bypassedSignatures = 0;
  respond: Responder | undefined;

  readonly key: string;
  readonly fetch = asFetch((request) => this.handle(request));

  readonly #options: GeminiOptions;
  readonly #models: string[];
  readonly #tokenLimit: number;
  readonly #script: Step[] = [];
  #serial = 0;

  constructor(options: GeminiOptions = {}) {
    this.#options = options;
    this.#models = options.models ?? MODELS;
    this.#tokenLimit = options.inputTokenLimit ?? 1_048_576;
    this.key = options.key ?? GEMINI_KEY;
    this.respond = options.respond;
  }

  /** Queues answers. Each request takes the next one. */
  script(...steps: Step[]): this {
    this.#script.push(...steps);
    return this;
  }

  /** How many scripted answers nobody has asked for yet. */
  get unused(): number {
    return this.#script.length;
  }

  /** Serves on loopback. `env` points Jeeves at it. */
  async listen(): Promise<LoopbackServer & { baseUrl: string; env: Record<string, string> }> {
    const server = await serveOnLoopback((request) => this.handle(request));
    const baseUrl = `${server.url}/v1beta`;
    const env = { GOOGLE_GENERATIVE_AI_API_KEY: this.key, GOOGLE_GENERATIVE_AI_BASE_URL: baseUrl };
    return { ...server, baseUrl, env };
  }

  async handle(request: Request): Promise<Response> {
    const url = new URL(request.url);
    const [route, model, action] = ROUTE.exec(url.pathname) ?? [];
    if (!route || request.method !== (action ? 'POST' : 'GET')) {
      return this.#refuse(404, `No such method: ${request.method} ${url.pathname}`);
    }

    const key = request.headers.get('x-goog-api-key') ?? url.searchParams.get('key');
    if (!key) return this.#refuse(403, "Method doesn't allow unregistered callers.");
    if (key !== this.key) {
      const details = [
        { '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason: 'API_KEY_INVALID' },
      ];
      return this.#refuse(400, 'API key not valid. Please pass a valid API key.', details);
    }

    if (!model) return Response.json({ models: this.#models.map((id) => this.#describe(id)) });
    if (!this.#models.includes(model)) {
      return this.#refuse(404, `models/${model} is not found for API version v1beta.`);
    }
    if (!action) return Response.json(this.#describe(model));

    return this.#generate(request, model, action === 'streamGenerateContent');
  }

  async #generate(request: Request, model: string, streamed: boolean): Promise<Response> {
    const text = await request.text();
    const body = parseBody(text);
    if (!body) return this.#refuse(400, 'Invalid JSON payload received.');

    const fault = findFault(body, model, this.#options.allowSignatureBypass ?? false);
    if (fault) return this.#refuse(400, fault);

    const tokens = countTokens([body.systemInstruction, body.tools, body.contents]);
    if (tokens > this.#tokenLimit) {
      return this.#refuse(400, overflowMessage(tokens, this.#tokenLimit));
    }

    const step = this.#script.shift() ?? this.respond;
    if (step === undefined) return this.#refuse(400, 'The stand-in has no answer left.');

    const serial = ++this.#serial;
    const seen = describeRequest(model, body, Buffer.byteLength(text));
    this.#record(seen, text);

    const given =
      typeof step === 'function'
        ? await unlessAborted(Promise.resolve(step(seen)), request.signal)
        : step;
    const answer = typeof given === 'string' ? { text: given } : given;
    await this.#wait(answer.delayMs, request.signal);

    const failure = failureResponse(answer, this.#tokenLimit);
    if (failure) return failure;
    if (!streamed && !answer.cut) return Response.json(bodyOf(answer, serial, tokens));

    const chunks = this.#stream(answer, eventsOf(answer, serial, tokens), request.signal);
    return new Response(ReadableStream.from(chunks), {
      headers: { 'content-type': 'text/event-stream' },
    });
  }

  async *#stream(answer: Answer, events: object[], signal: AbortSignal): AsyncGenerator<Buffer> {
    for (const [index, event] of events.entries()) {
      if (index > 0) await this.#wait(answer.chunkDelayMs, signal);
      signal.throwIfAborted();
      yield Buffer.from(`data: ${JSON.stringify(event)}\r\n\r\n`);
    }

    if (answer.cut === 'drop') throw new TypeError('terminated', { cause: socketError() });
    if (answer.cut === 'stall') await unlessAborted(new Promise(() => {}), signal);
  }

  #record(request: GeminiRequest, text: string): void {
    if (text.includes(BYPASS_SIGNATURE)) this.bypassedSignatures++;
    this.requests.push(request);
    if (this.requests.length > (this.#options.keepRequests ?? Infinity)) this.requests.shift();
  }

  async #wait(ms: number | undefined, signal: AbortSignal): Promise<void> {
    if (!ms) return;
    await unlessAborted(
      this.#options.sleep?.(ms, signal) ?? delay(ms, undefined, { signal }),
      signal,
    );
  }

  #refuse(status: number, message: string, details?: object[]): Response {
    this.refusals.push({ status, message });
    return errorResponse(status, message, details);
  }

  #describe(id: string): object {
    return {
      name: `models/${id}`,
      inputTokenLimit: this.#tokenLimit,
      outputTokenLimit: 65_536,
      supportedGenerationMethods: ['generateContent', 'countTokens'],
    };
  }
}

function parseBody(text: string): RequestBody | undefined {
  try {
    return JSON.parse(text) as RequestBody;
  } catch {
    return undefined;
  }
}
