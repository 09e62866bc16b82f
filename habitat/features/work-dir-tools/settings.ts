import * as z from 'zod';
import type { Settings, ValuesOf } from '../../core/workspace/config.ts';

const configKeys = {
  toolsDir: z.string().default('tools'),
};

export const workDirToolSettings: Settings = { config: configKeys };

declare module '../../core/workspace/config.ts' {
  interface Config extends ValuesOf<typeof configKeys> {}
}
