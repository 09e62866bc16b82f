// A tool's input: how it is declared to a model, and how what the model sends is checked.
import type { JSONSchema7, LanguageModelV4FunctionTool } from '@ai-sdk/provider';
import * as z from 'zod';
import { JeevesError, messageOf } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import type { ToolDefinition } from './tool.ts';

/** Converting a schema takes longer than the rest of a turn, so each is converted once. */
const declarations = new WeakMap<ToolDefinition, LanguageModelV4FunctionTool>();

export function declarationOf(tool: ToolDefinition): LanguageModelV4FunctionTool {
  let declaration = declarations.get(tool);
  if (!declaration) {
    const { name, description, input } = tool;
    const inputSchema = 'jsonSchema' in input ? input.jsonSchema : toJsonSchema(input);
    declaration = { type: 'function', name, description, inputSchema };
    declarations.set(tool, declaration);
  }
  return declaration;
}

/** Leaves out what costs bytes in every request and tells a model nothing. Validation keeps it. */
function toJsonSchema(input: z.ZodType): JSONSchema7 {
  const schema = z.toJSONSchema(input, {
    io: 'input',
    target: 'draft-7',
    unrepresentable: 'any',
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      delete jsonSchema.minLength;
      delete jsonSchema.maxLength;
      delete jsonSchema.propertyNames;
    },
  });
  const { $schema: _dialect, ...rest } = schema;
  return rest as JSONSchema7;
}

/** The input to run a tool with. Throws INVALID_INPUT, saying what to change. */
export async function validateInput(tool: ToolDefinition, given: unknown): Promise<unknown> {
  const invalid = (cause: string): JeevesError =>
    new JeevesError('INVALID_INPUT', `Wrong arguments for ${tool.name}. ${clip(cause, 1000)}`);

  if ('jsonSchema' in tool.input) {
    try {
      return await tool.input.validate(given);
    } catch (error) {
      throw invalid(messageOf(error));
    }
  }

  // Models send null for an argument that they mean to leave out.
  let result = tool.input.safeParse(given);
  if (!result.success) result = tool.input.safeParse(withoutNulls(given));
  if (result.success) return result.data;

  const faults = result.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message,
  );
  throw invalid(`${faults.join('; ')}.`);
}

function withoutNulls(input: unknown): unknown {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) return input;
  return Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
}
