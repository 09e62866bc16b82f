import { currentTurnStart, declarationsOf, responsesIn } from './gemini-wire.ts';
import type { Part, RequestBody } from './gemini-wire.ts';
import { parsed, type ModelRequest } from './stand-in.ts';

export interface GeminiRequest extends ModelRequest {
  body: RequestBody;
  /** The size of the body on the wire. */
  bytes: number;
  /** The attachments of the message that opened the current turn. */
  media: { mimeType: string; data: string }[];
  /** How many times the model has already answered in the current turn. */
  step: number;
}

export function describeRequest(model: string, body: RequestBody, bytes: number): GeminiRequest {
  const [opener, ...steps] = body.contents.slice(Math.max(0, currentTurnStart(body.contents)));

  return {
    model,
    body,
    bytes,
    system: textOf(body.systemInstruction?.parts),
    toolNames: declarationsOf(body).map(({ name }) => name),
    userText: textOf(opener?.parts),
    historyText: textOf(body.contents.flatMap(({ parts }) => parts)),
    media: opener?.parts.flatMap((part) => part.inlineData ?? []) ?? [],
    results: steps
      .flatMap(responsesIn)
      .map(({ name, response }) => ({ name, result: parsed(response.content ?? response.error) })),
    step: steps.filter(({ role }) => role === 'model').length,
  };
}

function textOf(parts: Part[] = []): string {
  return parts.flatMap((part) => part.text || []).join('\n');
}
