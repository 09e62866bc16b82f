import * as z from 'zod';
import type { Settings, ValuesOf } from '../../core/workspace/config.ts';

const projectKeys = {
  statusFile: z.string().optional(),
};

export const projectSettings: Settings = { project: projectKeys };

declare module '../../core/workspace/config.ts' {
  interface Project extends ValuesOf<typeof projectKeys> {}
}
