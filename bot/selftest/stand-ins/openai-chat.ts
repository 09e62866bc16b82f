/** The Chat Completions format. */
import { halves, refuseUnless, textIn, type Item, type WireFormat } from './chat-service.ts';

interface Message {
  role: string;
  content?: string | { text?: string }[] | null;
  tool_calls?: { id: string; function: { name: string; arguments: unknown } }[];
  tool_call_id?: string;
}

interface Body {
  model: string;
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  /** OpenRouter's way of asking for the same. */
  usage?: { include?: boolean };
  tools?: { function: { name: string; parameters: Record<string, unknown> } }[];
  messages?: Message[];
}

const LONGEST_CALL_ID = 40;
const MOST_TOOLS = 128;

export const chatCompletions: WireFormat = {
  read(body) {
    const { model, stream, tools, messages = [] } = body as Body;
    refuseUnless(model, 'You must provide a model parameter.');
    refuseUnless(stream, 'The stand-in only streams.');
    refuseUnless(
      !tools || (tools.length > 0 && tools.length <= MOST_TOOLS),
      `'tools' must hold 1 to ${MOST_TOOLS} items.`,
    );

    const isSystem = ({ role }: Message): boolean => role === 'system' || role === 'developer';
    return {
      model,
      system: messages
        .filter(isSystem)
        .map(({ content }) => textIn(content))
        .join('\n'),
      tools: (tools ?? []).map(({ function: { name, parameters: schema } }) => ({ name, schema })),
      items: messages.filter((message) => !isSystem(message)).flatMap(readMessage),
    };
  },

  write({ id, model, text, calls, tokens }, body) {
    const frame = { id: `chatcmpl-${id}`, object: 'chat.completion.chunk', created: 1, model };
    const chunk = (delta: object, finish_reason: string | null = null): object => ({
      ...frame,
      choices: [{ index: 0, delta, finish_reason }],
    });
    const callChunk = (call: object): object => chunk({ tool_calls: [call] });
    const usage = {
      prompt_tokens: tokens.input,
      completion_tokens: tokens.output,
      total_tokens: tokens.input + tokens.output,
      prompt_tokens_details: { cached_tokens: tokens.cached },
      completion_tokens_details: { reasoning_tokens: tokens.thoughts },
    };
    const asked = body as Body;
    const wantsUsage = asked.stream_options?.include_usage ?? asked.usage?.include;

    return [
      chunk({ role: 'assistant', content: '' }),
      ...halves(text).map((content) => chunk({ content })),
      ...calls.flatMap(({ id: callId, name, json }, index) => [
        callChunk({ index, id: callId, type: 'function', function: { name, arguments: '' } }),
        ...halves(json).map((piece) => callChunk({ index, function: { arguments: piece } })),
      ]),
      chunk({}, calls.length > 0 ? 'tool_calls' : 'stop'),
      ...(wantsUsage ? [{ ...frame, choices: [], usage }] : []),
      '[DONE]',
    ];
  },
};

function readMessage({ role, content, tool_calls: calls, tool_call_id: id = '' }: Message): Item[] {
  if (role === 'tool') return [{ type: 'result', id, content: textIn(content) }];
  refuseUnless(role === 'user' || role === 'assistant', `Invalid role: ${role}.`);
  refuseUnless(content != null || calls, "A message needs 'content' or 'tool_calls'.");
  refuseUnless(calls?.length !== 0, "'tool_calls' must not be empty.");

  const asked = (calls ?? []).map((call): Item => {
    refuseUnless(
      call.id.length <= LONGEST_CALL_ID,
      `A tool call id is over ${LONGEST_CALL_ID} long.`,
    );
    refuseUnless(typeof call.function.arguments === 'string', "'arguments' must be a string.");
    return { type: 'call', id: call.id, name: call.function.name };
  });
  return [{ type: role, text: textIn(content) }, ...asked];
}
