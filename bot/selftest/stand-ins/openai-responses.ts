/** The Responses format, of a service that has stored nothing from earlier requests. */
import { halves, refuseUnless, textIn, type Item, type WireFormat } from './chat-service.ts';

interface InputItem {
  type?: string;
  id?: string;
  role?: string;
  content?: string | { text?: string }[];
  call_id?: string;
  name?: string;
  output?: string | { text?: string }[];
  encrypted_content?: string;
}

interface Body {
  model: string;
  stream?: boolean;
  include?: string[];
  tools?: { name: string; parameters: Record<string, unknown> }[];
  input?: InputItem[];
}

const LONGEST_CALL_ID = 64;

export const responses: WireFormat = {
  read(body) {
    const { model, stream, tools = [], input = [] } = body as Body;
    refuseUnless(model, "Missing required parameter: 'model'.");
    refuseUnless(stream, 'The stand-in only streams.');

    const isSystem = ({ role }: InputItem): boolean => role === 'system' || role === 'developer';
    return {
      model,
      system: input
        .filter(isSystem)
        .map(({ content }) => textIn(content))
        .join('\n'),
      tools: tools.map(({ name, parameters }) => ({ name, schema: parameters })),
      items: input.filter((item) => !isSystem(item)).flatMap(readItem),
    };
  },

  write({ id, model, text, thinking, calls, tokens }, body) {
    const outputs: [item: object, deltas: object[], finished?: object][] = [];
    if (thinking) {
      const isWanted = (body as Body).include?.includes('reasoning.encrypted_content');
      const sealed = { encrypted_content: isWanted ? seal(`rs_${id}`) : null };
      outputs.push([{ type: 'reasoning', id: `rs_${id}`, summary: [] }, [], sealed]);
    }
    if (text) {
      const item = { type: 'message', id: `msg_${id}`, role: 'assistant' };
      outputs.push([item, deltasOf('output_text', item.id, text)]);
    }
    for (const { id: call_id, name, json } of calls) {
      const item = { type: 'function_call', id: `fc_${call_id}`, call_id, name, arguments: '' };
      outputs.push([item, deltasOf('function_call_arguments', item.id, json), { arguments: json }]);
    }

    const usage = {
      input_tokens: tokens.input,
      input_tokens_details: { cached_tokens: tokens.cached },
      output_tokens: tokens.output,
      output_tokens_details: { reasoning_tokens: tokens.thoughts },
    };
    return [
      { type: 'response.created', response: { id: `resp_${id}`, created_at: 1, model } },
      ...outputs.flatMap(([item, deltas, finished], output_index) => [
        { type: 'response.output_item.added', output_index, item },
        ...deltas.map((delta) => ({ ...delta, output_index })),
        {
          type: 'response.output_item.done',
          output_index,
          item: { ...item, ...finished, status: 'completed' },
        },
      ]),
      { type: 'response.completed', response: { usage } },
    ];
  },
};

function deltasOf(kind: string, item_id: string, text: string): object[] {
  return halves(text).map((delta) => ({ type: `response.${kind}.delta`, item_id, delta }));
}

function readItem(item: InputItem): Item[] {
  const { type = 'message', id = '', role, call_id: callId = '' } = item;
  refuseUnless(callId.length <= LONGEST_CALL_ID, `A call_id is over ${LONGEST_CALL_ID} long.`);

  switch (type) {
    case 'message':
      refuseUnless(role === 'user' || role === 'assistant', `Invalid role: ${role}.`);
      return [{ type: role, text: textIn(item.content) }];
    case 'function_call':
      return [{ type: 'call', id: callId, name: item.name ?? '' }];
    case 'function_call_output':
      return [{ type: 'result', id: callId, content: textIn(item.output) }];
    case 'reasoning':
      refuseUnless(
        item.encrypted_content === seal(id),
        `The content of ${id} could not be verified.`,
      );
      return [];
    default:
      refuseUnless(false, `Item with id '${id}' not found.`);
  }
}

function seal(id: string): string {
  return Buffer.from(`openai:${id}`).toString('base64');
}
