/**
 * A stand-in for the services that speak OpenAI's wire formats. OpenAI itself has Responses and Chat
 * Completions. OpenRouter, Ollama and compatible servers are played with Chat Completions alone.
 */
import { ChatService, type WireFormat } from './chat-service.ts';
import { chatCompletions } from './openai-chat.ts';
import { responses } from './openai-responses.ts';

const VARIABLE_PREFIXES = {
  openai: 'OPENAI',
  openrouter: 'OPENROUTER',
  ollama: 'OLLAMA',
  'openai-compatible': 'OPENAI_COMPATIBLE',
};

export class OpenAiStandIn extends ChatService {
  /** Ollama asks for none. */
  readonly key: string | undefined;
  readonly #provider: keyof typeof VARIABLE_PREFIXES;

  constructor(provider: keyof typeof VARIABLE_PREFIXES = 'openai') {
    super();
    this.#provider = provider;
    this.key = provider === 'ollama' ? undefined : `stand-in-${provider}-key-0123456789`;
  }

  envFor(baseUrl: string): Record<string, string> {
    const prefix = VARIABLE_PREFIXES[this.#provider];
    return {
      [`${prefix}_BASE_URL`]: baseUrl,
      ...(this.key && { [`${prefix}_API_KEY`]: this.key }),
    };
  }

  protected formatAt(path: string): WireFormat | undefined {
    if (path === '/v1/chat/completions') return chatCompletions;
    return path === '/v1/responses' && this.#provider === 'openai' ? responses : undefined;
  }

  protected isAuthorised(headers: Headers): boolean {
    return !this.key || headers.get('authorization') === `Bearer ${this.key}`;
  }

  protected failure(status: number, message: string, code?: string): Response {
    const type = status >= 500 ? 'server_error' : 'invalid_request_error';
    return Response.json({ error: { message, type, param: null, code: code ?? null } }, { status });
  }
}
