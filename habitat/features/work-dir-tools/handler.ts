// handler.ts default-exports an AI SDK tool, or a function that is given the habitat and makes one.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { FlexibleSchema } from 'ai';
import * as z from 'zod';
import type { CallContext, ForeignSchema } from '../../core/agent/tool.ts';
import { MINUTE, SECOND, type Clock } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { shortHash } from '../../core/base/hash.ts';
import { PACKAGE_ROOT } from '../../core/base/paths.ts';
import { portableSchema } from '../extensions/index.ts';

export interface ToolFolder {
  folder: string;
  /** The folder as the owner would look for it. */
  origin: string;
  /** Changes when the tool's code does. */
  stamp: string;
}

/** What a tool's handler or script supplies. TOOL.md supplies the rest. */
export interface ToolBody {
  input: ForeignSchema<unknown>;
  needsApproval?(input: unknown, call: CallContext): Promise<unknown>;
  run(input: unknown, call: CallContext): Promise<object>;
}

interface SdkTool {
  inputSchema?: FlexibleSchema;
  /** The name of `inputSchema` in older versions of the AI SDK. */
  parameters?: FlexibleSchema;
  needsApproval?: boolean | ((input: unknown, options: object) => unknown);
  execute(input: unknown, options: object): unknown;
}

export const IMPORT_HOOKS: string = join(PACKAGE_ROOT, 'scripts', 'tool-imports.js');
export const RUN_MS = 5 * MINUTE;

const LOAD_MS = 20 * SECOND;
const HANDLER_FILES = ['handler.ts', 'handler.js', 'handler.mts', 'handler.mjs'];

export async function loadHandler(
  { folder, origin, stamp }: ToolFolder,
  host: { clock: Clock; habitat(): unknown },
): Promise<ToolBody> {
  const file = HANDLER_FILES.find((name) => existsSync(join(folder, name)));
  if (!file) {
    const message = `${origin} has no handler.ts or handler.js. Add one, or name a script in TOOL.md.`;
    throw new JeevesError('FILE_NOT_FOUND', message);
  }

  try {
    return await withDeadline({ clock: host.clock, ms: LOAD_MS }, async () => {
      const exported = await importDefault(join(folder, file), stamp);
      const tool = typeof exported === 'function' ? await exported(host.habitat()) : exported;
      if (typeof tool?.execute !== 'function') {
        throw new Error('its default export has to be a tool with `execute`, or make one.');
      }
      return adapt(tool, host.clock);
    });
  } catch (error) {
    const cause = messageOf(error).split('\n')[0];
    throw new JeevesError('INVALID_INPUT', `${origin}/${file}: ${cause}`, { cause: error });
  }
}

async function importDefault(path: string, stamp: string): Promise<unknown> {
  const { importTool } = createRequire(IMPORT_HOOKS)(IMPORT_HOOKS) as {
    importTool: (path: string, version: string) => Promise<{ default?: unknown }>;
  };
  return (await importTool(path, shortHash(stamp, 12))).default;
}

async function adapt(tool: SdkTool, clock: Clock): Promise<ToolBody> {
  const { asSchema } = await import('ai');
  const given = tool.inputSchema ?? tool.parameters;
  const isSchema =
    !given || typeof given === 'function' || '~standard' in given || 'jsonSchema' in given;
  const schema = asSchema(isSchema ? given : z.fromJSONSchema(given));
  const jsonSchema = await schema.jsonSchema;
  if (jsonSchema.type && jsonSchema.type !== 'object') {
    throw new Error('its inputSchema has to describe an object.');
  }

  const optionsFor = ({ key }: CallContext, abortSignal?: AbortSignal): object => ({
    toolCallId: key,
    messages: [],
    abortSignal,
  });

  return {
    input: {
      jsonSchema: portableSchema(jsonSchema),
      async validate(input) {
        const result = await schema.validate?.(input);
        if (!result) return input;
        if (result.success) return result.value;
        const { error } = result;
        const message = 'issues' in error ? z.prettifyError(error as z.ZodError) : error.message;
        throw new JeevesError('INVALID_INPUT', message);
      },
    },
    needsApproval: async (input, call) =>
      typeof tool.needsApproval === 'function'
        ? tool.needsApproval(input, optionsFor(call))
        : tool.needsApproval,
    run: (input, call) =>
      withDeadline({ clock, ms: RUN_MS, signal: call.signal }, async (signal) =>
        asData(await lastOf(await tool.execute(input, optionsFor(call, signal)))),
      ),
  };
}

/** A handler may yield its progress, and then the last value is its result. */
async function lastOf(output: unknown): Promise<unknown> {
  if (typeof output !== 'object' || output === null || !(Symbol.asyncIterator in output)) {
    return output;
  }
  let last: unknown;
  for await (const value of output as AsyncIterable<unknown>) last = value;
  return last;
}

/** Whatever a handler returns, as a plain object that can be stored and sent. */
function asData(output: unknown): object {
  const json = JSON.stringify(output ?? null, (_key, value: unknown) =>
    typeof value === 'bigint' ? String(value) : value,
  );
  const result: unknown = JSON.parse(json ?? 'null');
  const isPlain = typeof result === 'object' && result !== null && !Array.isArray(result);
  return isPlain ? result : { result };
}
