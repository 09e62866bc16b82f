// One entry of `mcpServers`, in the shape that Claude Desktop and Cursor use.
import * as z from 'zod';

const text = z.union([z.string(), z.number(), z.boolean()], 'use a string').transform(String);

export const mcpServerSchema = z.object({
  command: z.string().min(1).optional(),
  args: z.array(text).default([]),
  env: z.record(z.string(), text).default({}),
  cwd: z.string().default('.'),
  url: z.string().optional(),
  type: z.string().optional(),
  headers: z.record(z.string(), text).default({}),
  trusted: z
    .union([z.boolean(), z.array(z.string())], 'use true or a list of tools')
    .default(false),
  tools: z.array(z.string()).optional(),
  /** Only `true` switches a server off. */
  disabled: z.unknown().optional(),
});
