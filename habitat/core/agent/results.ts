// What a model is told of a call: the tool's own result made safe, or why there is none.
import { messageOf } from '../base/errors.ts';
import type { Masker } from '../base/masking.ts';
import type { ToolDefinition } from './tool.ts';

export const WAITING = {
  status: 'waiting',
  message: "This waits for the owner's approval. Do not call it again: its result will follow.",
};
export const DENIED = {
  error: 'DENIED',
  message: 'The owner said no, so nothing was done. Do not try to get there another way.',
};
export const EXPIRED = {
  error: 'APPROVAL_EXPIRED',
  message: 'The owner did not answer within a day, so nothing was done. Do not ask again.',
};
export const RESTARTED = {
  error: 'OUTCOME_UNKNOWN',
  message:
    'Jeeves was restarted while this ran, so it may or may not have taken effect. It was not run ' +
    'again. Check what happened if you can, and tell the user. Do not simply repeat it.',
};
export const INTERRUPTED = {
  error: 'OUTCOME_UNKNOWN',
  message: 'This call was interrupted. It may or may not have taken effect.',
};
export const NOT_RUN = {
  error: 'NOT_RUN',
  message: 'The request was stopped or withdrawn before this call ran, so nothing was done.',
};

/**
 * Whatever a tool returned, as masked JSON data that every provider takes. It becomes JSON first,
 * since a value such as a URL shows its text only then.
 */
export function safeResult(result: unknown, masker: Masker, tool?: ToolDefinition): object {
  let data: object;
  try {
    data = JSON.parse(JSON.stringify(result ?? {}, withWholeCharacters)) as object;
  } catch (error) {
    const message = `The tool ran, but its result is not JSON: ${messageOf(error)}`;
    data = { error: 'TOOL_FAILED', message };
  }
  if (tool && isForeign(tool)) return masker.value(data, 'output');

  const printed = data as Record<string, unknown>;
  for (const stream of ['stdout', 'stderr']) {
    if (typeof printed[stream] === 'string') printed[stream] = masker.output(printed[stream]);
  }
  return masker.value(data);
}

/** A tool of an MCP server or of the work dir, whose result is some program's output. */
export function isForeign({ input }: ToolDefinition): boolean {
  return 'jsonSchema' in input;
}

function withWholeCharacters(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.toWellFormed() : value;
}
