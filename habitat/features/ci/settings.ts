import { isAbsolute, relative } from 'node:path';
import * as z from 'zod';
import type { Project, Settings, ValuesOf } from '../../core/workspace/config.ts';

const projectKeys = {
  verificationFile: z.string().optional(),
};

export const ciSettings: Settings = { project: projectKeys };

declare module '../../core/workspace/config.ts' {
  interface Project extends ValuesOf<typeof projectKeys> {}
}

/** The verification file's path inside the project. */
export function verificationPathOf({ verificationFile, projectPath }: Project): string {
  const path = verificationFile || '.jeeves/verification.jsonl';
  return isAbsolute(path) ? relative(projectPath, path) : path;
}
