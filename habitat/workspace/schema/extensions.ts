import * as z from 'zod';

export const extensionProjectFields = {
  skillsFromGit: z.array(z.string()).optional(),
};

export const extensionConfigFields = {
  skillsDirs: z.array(z.string()).default(['./skills']),
  skillsFromGit: z.array(z.string()).default([]),
  skillsCacheDir: z.string().default('repos'),
  toolsDir: z.string().default('tools'),
};
