/** A stand-in for Anthropic's Messages API that refuses what the real one is known to refuse. */
import { ChatService, halves, refuseUnless, textIn } from './chat-service.ts';
import type { Conversation, FullAnswer, Item, WireFormat } from './chat-service.ts';

type Block =
  | { type: 'text'; text: string }
  | { type: 'thinking'; thinking: string; signature: string }
  | { type: 'tool_use'; id: string; name: string; input: unknown }
  | { type: 'tool_result'; tool_use_id: string; content: string | { text?: string }[] }
  | { type: 'image' | 'document'; source: { media_type: string } };

interface Body {
  model: string;
  max_tokens?: number;
  stream?: boolean;
  system?: string | { text: string }[];
  tools?: { name: string; input_schema: Record<string, unknown> }[];
  messages?: { role: string; content: string | Block[] }[];
}

const MEDIA_TYPES = /^image\/(jpeg|png|gif|webp)$|^application\/pdf$|^text\/plain$/;
const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

export class AnthropicStandIn extends ChatService {
  readonly key = 'stand-in-anthropic-key-0123456789';

  envFor(baseUrl: string): Record<string, string> {
    return { ANTHROPIC_API_KEY: this.key, ANTHROPIC_BASE_URL: baseUrl };
  }

  protected formatAt(path: string): WireFormat | undefined {
    return path === '/v1/messages' ? { read, write } : undefined;
  }

  protected isAuthorised(headers: Headers): boolean {
    return headers.get('x-api-key') === this.key && headers.has('anthropic-version');
  }

  protected failure(status: number, message: string): Response {
    const error = { type: ERROR_TYPES[status] ?? 'api_error', message };
    return Response.json({ type: 'error', error }, { status });
  }
}

function read(body: unknown): Conversation {
  const { model, max_tokens, stream, system, tools = [], messages = [] } = body as Body;
  refuseUnless(model && max_tokens, 'model and max_tokens are required.');
  refuseUnless(stream, 'The stand-in only streams.');
  refuseUnless(messages[0]?.role === 'user', 'The first message must have the role user.');
  refuseUnless(messages.at(-1)?.role === 'user', 'The conversation must end with a user message.');

  const items = messages.flatMap(({ role, content }) => {
    refuseUnless(role === 'user' || role === 'assistant', `Unexpected role: ${role}.`);
    refuseUnless(content.length > 0, 'Messages must have non-empty content.');
    const blocks: Block[] =
      typeof content === 'string' ? [{ type: 'text', text: content }] : content;
    return blocks.flatMap((block) => readBlock(block, role));
  });
  return {
    model,
    system: textIn(system),
    tools: tools.map(({ name, input_schema: schema }) => ({ name, schema })),
    items,
  };
}

function readBlock(block: Block, role: 'user' | 'assistant'): Item[] {
  switch (block.type) {
    case 'text':
      refuseUnless(block.text.trim(), 'Text content blocks must contain non-whitespace text.');
      return [{ type: role, text: block.text }];
    case 'thinking':
      refuseUnless(
        block.signature === sign(block.thinking),
        'Invalid signature in thinking block.',
      );
      return [];
    case 'tool_use':
      refuseUnless(/^[\w-]+$/.test(block.id), "tool_use.id should match '^[a-zA-Z0-9_-]+$'.");
      refuseUnless(block.input?.constructor === Object, 'tool_use.input should be an object.');
      return [{ type: 'call', id: block.id, name: block.name }];
    case 'tool_result':
      return [{ type: 'result', id: block.tool_use_id, content: textIn(block.content) }];
    default:
      refuseUnless(MEDIA_TYPES.test(block.source?.media_type), 'Unsupported content block.');
      return [];
  }
}

function sign(thinking: string): string {
  return Buffer.from(`anthropic:${thinking}`).toString('base64');
}

function write({ id, model, text, thinking, calls, tokens }: FullAnswer): object[] {
  const blocks: [start: object, deltas: object[]][] = [];
  if (thinking) {
    const delta = { type: 'thinking_delta', thinking };
    const signature = { type: 'signature_delta', signature: sign(thinking) };
    blocks.push([{ type: 'thinking', thinking: '' }, [delta, signature]]);
  }
  if (text) {
    const deltas = halves(text).map((piece) => ({ type: 'text_delta', text: piece }));
    blocks.push([{ type: 'text', text: '' }, deltas]);
  }
  for (const { json, ...call } of calls) {
    const deltas = halves(json).map((piece) => ({ type: 'input_json_delta', partial_json: piece }));
    blocks.push([{ type: 'tool_use', ...call, input: {} }, deltas]);
  }

  // Anthropic counts cached tokens beside the input, and not as a part of it.
  const usage = {
    input_tokens: tokens.input - tokens.cached - tokens.cacheWrite,
    cache_read_input_tokens: tokens.cached,
    cache_creation_input_tokens: tokens.cacheWrite,
    output_tokens: 1,
  };
  const message = { id: `msg_${id}`, model, role: 'assistant', content: [], usage };
  return [
    { type: 'message_start', message },
    { type: 'ping' },
    ...blocks.flatMap(([start, deltas], index) => [
      { type: 'content_block_start', index, content_block: start },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    {
      type: 'message_delta',
      delta: { stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn', stop_sequence: null },
      usage: { output_tokens: tokens.output },
    },
    { type: 'message_stop' },
  ];
}
