import {
  currentTurnStart,
  declarationsOf,
  type Part,
  type RequestBody,
  type Turn,
} from './gemini-wire.ts';

interface ToolResult {
  name: string;
  /** What the tool returned, parsed if it was sent as JSON text. */
  result: unknown;
}

/** A request that passed the rules, with the things that a script or a check looks for. */
export interface GeminiRequest {
  model: string;
  body: RequestBody;
  /** The size of the body on the wire. */
  bytes: number;
  system: string;
  toolNames: string[];
  /** The text of the user message that opened the current turn. */
  userText: string;
  /** The text of every message, oldest first, without the system prompt and tool results. */
  historyText: string;
  /** The attachments of the message that opened the current turn. */
  media: { mimeType: string; data: string }[];
  /** The results of the current turn's calls, oldest first. Empty on its first step. */
  results: ToolResult[];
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
    results: steps.flatMap(resultsOf),
    step: steps.filter(({ role }) => role === 'model').length,
  };
}

function textOf(parts: Part[] = []): string {
  return parts.flatMap((part) => part.text || []).join('\n');
}

function resultsOf({ parts }: Turn): ToolResult[] {
  return parts
    .flatMap((part) => part.functionResponse ?? [])
    .map(({ name, response }) => ({ name, result: parsed(response.content ?? response.error) }));
}

function parsed(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}
