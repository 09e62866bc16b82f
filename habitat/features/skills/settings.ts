import * as z from 'zod';
import type { Settings, ValuesOf } from '../../core/workspace/config.ts';

const configKeys = {
  skillsDirs: z.array(z.string()).default(['./skills']),
  skillsFromGit: z.array(z.string()).default([]),
  skillsCacheDir: z.string().default('repos'),
};

const projectKeys = {
  skillsFromGit: z.array(z.string()).optional(),
};

export const skillSettings: Settings = { config: configKeys, project: projectKeys };

declare module '../../core/workspace/config.ts' {
  interface Config extends ValuesOf<typeof configKeys> {}
  interface Project extends ValuesOf<typeof projectKeys> {}
}
