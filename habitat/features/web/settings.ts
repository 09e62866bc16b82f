import * as z from 'zod';
import type { Settings, ValuesOf } from '../../core/workspace/config.ts';

const configKeys = {
  web: z.object({ allowHosts: z.array(z.string()).default([]) }).prefault({}),
};

export const webSettings: Settings = { config: configKeys };

declare module '../../core/workspace/config.ts' {
  interface Config extends ValuesOf<typeof configKeys> {}
}
