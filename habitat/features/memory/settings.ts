import * as z from 'zod';
import type { Settings, ValuesOf } from '../../core/workspace/config.ts';

const configKeys = {
  memoryFiles: z
    .object({
      enabled: z.boolean().default(false),
      files: z.array(z.string()).default([]),
      journalFile: z.string().optional(),
    })
    .optional(),
};

export const memorySettings: Settings = { config: configKeys };

declare module '../../core/workspace/config.ts' {
  interface Config extends ValuesOf<typeof configKeys> {}
}
