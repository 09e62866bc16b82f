import { hash } from 'node:crypto';

export interface Part {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  inlineData?: { mimeType: string; data: string };
  fileData?: { mimeType: string; fileUri: string };
  functionCall?: { id?: string; name: string; args?: unknown };
  functionResponse?: { id?: string; name: string; response: Record<string, unknown> };
}

export interface Turn {
  role: string;
  parts: Part[];
}

export interface Declaration {
  name: string;
  description?: string;
  parametersJsonSchema?: Record<string, unknown>;
}

/** The body of a `generateContent` request, as far as the stand-in reads it. */
export interface RequestBody {
  contents: Turn[];
  systemInstruction?: { parts: Part[] };
  tools?: { functionDeclarations?: Declaration[] }[];
  toolConfig?: { functionCallingConfig?: { mode?: string } };
  generationConfig?: Record<string, unknown> & { thinkingConfig?: { thinkingLevel?: string } };
}

export function declarationsOf(body: RequestBody): Declaration[] {
  return (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []);
}

export function callsIn(turn?: Turn): NonNullable<Part['functionCall']>[] {
  return turn?.parts.flatMap((part) => part.functionCall ?? []) ?? [];
}

export function responsesIn(turn?: Turn): NonNullable<Part['functionResponse']>[] {
  return turn?.parts.flatMap((part) => part.functionResponse ?? []) ?? [];
}

/** Where the current turn starts: at the last user message that is not a tool's result. */
export function currentTurnStart(contents: Turn[]): number {
  return contents.findLastIndex(
    ({ role, parts }) => role === 'user' && !parts.some((part) => part.functionResponse),
  );
}

/** A signature carries its own proof, so it stays valid when the stand-in is started anew. */
export function sign(nonce: string): string {
  const proof = hash('sha256', nonce).slice(0, 16);
  return Buffer.from(`${nonce}:${proof}`).toString('base64');
}

export function isSigned(signature: string): boolean {
  const [nonce = ''] = Buffer.from(signature, 'base64').toString().split(':');
  return sign(nonce) === signature;
}

const STATUS_NAMES: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
  504: 'DEADLINE_EXCEEDED',
};

export function errorResponse(code: number, message: string, details?: object[]): Response {
  const error = { code, message, status: STATUS_NAMES[code] ?? 'INTERNAL', details };
  return Response.json({ error }, { status: code });
}

export function overflowMessage(tokens: number, limit: number): string {
  return `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${limit}).`;
}

const TOKENS_PER_ATTACHMENT = 258;

/** About four characters a token, and a flat price for each attachment. */
export function countTokens(value: unknown): number {
  let attachments = 0;
  const text = JSON.stringify(value, (key, inner: unknown) => {
    if (key === 'inlineData') attachments++;
    return key === 'inlineData' || key === 'thoughtSignature' ? undefined : inner;
  });
  return Math.ceil(text.length / 4) + attachments * TOKENS_PER_ATTACHMENT;
}
