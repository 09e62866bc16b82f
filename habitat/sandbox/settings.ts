import bytes from 'bytes';
import * as z from 'zod';
import type { Settings, ValuesOf } from '../core/workspace/config.ts';
import { provisioningSchema } from './provisioning.ts';
import { RUNTIMES } from './runtimes/index.ts';

/** The library by itself would read "2G", and any other unit that it does not know, as bytes. */
const MEMORY_SIZE = /^(\d+(?:\.\d+)?) ?([MG])i?B?$/i;
const SMALLEST_MEMORY_CAP = 64 * 1024 ** 2;

/** The bytes of a size such as "2GB" or "512M". NaN when it is none. */
export function bytesOf(size: string): number {
  const [, number, unit] = MEMORY_SIZE.exec(size.trim()) ?? [];
  return (number && bytes.parse(`${number}${unit}B`)) || NaN;
}

const MEMORY_HINT = 'use a size of at least 64MB, such as "2GB", or "off"';
const sandboxMemory = z
  .string(MEMORY_HINT)
  .refine((size) => size === 'off' || bytesOf(size) >= SMALLEST_MEMORY_CAP, MEMORY_HINT)
  .optional();

const projectKeys = {
  bridgeProvisioning: provisioningSchema.optional(),
  /** Gives its sandbox the network without approval. "host" adds localhost and private addresses. */
  sandboxNetwork: z.literal([true, false, 'host'], 'use true, false or "host"').optional(),
  sandboxMemory,
  /** The port that `agent start` tries first. */
  mcpPort: z.number().int().min(1).max(65_535).optional(),
};

const configKeys = {
  bridgeRuntime: z.enum(RUNTIMES.map(({ name }) => name)).optional(),
  /** The memory cap of each sandbox whose project sets none. */
  sandboxMemory,
  /** More folders that bubblewrap shows read-only, for toolchains in unusual places. */
  sandboxToolchains: z.array(z.string().min(1)).optional(),
};

export const sandboxSettings: Settings = { config: configKeys, project: projectKeys };

declare module '../core/workspace/config.ts' {
  interface Config extends ValuesOf<typeof configKeys> {}
  interface Project extends ValuesOf<typeof projectKeys> {}
}
