import { asFetch, serveOnLoopback, type LoopbackServer } from './loopback.ts';

/** An HTTP service. Hand `fetch` to a client in this process, or `listen()` for one in another. */
export abstract class StandIn {
  /** What broke the service's rules. A failure that a test asked for is not among them. */
  readonly refusals: { status: number; message: string }[] = [];
  readonly fetch = asFetch((request) => this.handle(request));
  protected readonly basePath: string = '';

  /** The variables that point Jeeves at this stand-in. */
  abstract envFor(baseUrl: string): Record<string, string>;
  protected abstract handle(request: Request): Promise<Response>;
  /** An error, as the service writes one. */
  protected abstract failure(status: number, message: string): Response;

  async listen(): Promise<LoopbackServer & { baseUrl: string; env: Record<string, string> }> {
    const server = await serveOnLoopback((request) => this.handle(request));
    const baseUrl = server.url + this.basePath;
    return { ...server, baseUrl, env: this.envFor(baseUrl) };
  }

  protected refuse(status: number, message: string): Response {
    this.refusals.push({ status, message });
    return this.failure(status, message);
  }
}

/** What a script or a check looks for in a request to any model. */
export interface ModelRequest {
  model: string;
  system: string;
  toolNames: string[];
  /** The text of the user message that opened the current turn. */
  userText: string;
  /** The text of every message, oldest first, without the system prompt and tool results. */
  historyText: string;
  /** The results of the current turn's calls, oldest first. Empty on its first step. */
  results: { name: string; result: unknown }[];
}

/** A string is short for `{ text }`. */
export type Respond<Seen, Answer> = (request: Seen) => Answer | string | Promise<Answer | string>;
export type ScriptStep<Seen, Answer> = Answer | string | Respond<Seen, Answer>;

/** A model provider that answers from a script. */
export abstract class ModelStandIn<Seen extends ModelRequest, Answer> extends StandIn {
  /** The requests that passed the rules, oldest first. */
  readonly requests: Seen[] = [];
  /** Answers once the script has run out. Without it such a request is refused. */
  respond: Respond<Seen, Answer> | undefined;
  protected readonly steps: ScriptStep<Seen, Answer>[] = [];

  /** Queues answers. Each request takes the next one. */
  script(...steps: ScriptStep<Seen, Answer>[]): this {
    this.steps.push(...steps);
    return this;
  }
}

/** A tool's result, parsed if it was sent as JSON text. */
export function parsed(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}
