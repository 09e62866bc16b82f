// Tools called directly: by `jeeves tool`, or by a program that holds them as AI SDK tools.
import type { Tool } from 'ai';
import { toErrorResult } from '../base/errors.ts';
import type { Masker } from '../base/masking.ts';
import { safeResult } from './results.ts';
import { declarationOf, validateInput } from './schemas.ts';
import { scopeWithoutJob, type CallContext, type ToolDefinition } from './tool.ts';

export interface OwnerCallOptions {
  signal?: AbortSignal;
  progress?: (text: string) => void;
  masker?: Masker;
}

/** The result of a tool, which is `{error, message}` when it failed. */
// oxlint-disable-next-line typescript/no-explicit-any -- each tool has a result of its own shape
export type ToolResult = Record<string, any>;

export type SdkTool = Tool<unknown, ToolResult> & {
  execute(input: unknown, options?: object): Promise<ToolResult>;
};

/** Runs a tool with no approval, as the owner would. What is refused to everyone is still refused. */
export async function callAsOwner(
  tool: ToolDefinition,
  input: unknown,
  { signal, progress = () => {}, masker }: OwnerCallOptions = {},
): Promise<ToolResult> {
  const nested = scopeWithoutJob(signal);
  const call: CallContext = {
    key: nested.turnId,
    byOwner: true,
    signal: nested.signal,
    knowsUrl: () => true,
    progress,
    post: ({ text }) => progress(text),
    nested,
  };

  let result: object;
  try {
    result = await tool.run(await validateInput(tool, input), call);
  } catch (error) {
    result = toErrorResult(error);
  }
  return masker ? safeResult(result, masker, tool) : result;
}

export function toSdkTools(tools: ToolDefinition[], masker?: Masker): Record<string, SdkTool> {
  return Object.fromEntries(tools.map((tool) => [tool.name, toSdkTool(tool, masker)]));
}

function toSdkTool(tool: ToolDefinition, masker: Masker | undefined): SdkTool {
  const jsonSchema = (): Record<string, unknown> => ({ ...declarationOf(tool).inputSchema });

  return {
    description: tool.description,
    // A Standard Schema, which spares loading the SDK. `execute` validates, and reports as a result.
    inputSchema: {
      '~standard': {
        version: 1,
        vendor: 'jeeves',
        validate: (value: unknown) => ({ value }),
        jsonSchema: { input: jsonSchema, output: jsonSchema },
      },
    },
    execute: (input: unknown, options?: { abortSignal?: AbortSignal }) =>
      callAsOwner(tool, input, { signal: options?.abortSignal, masker }),
  };
}
