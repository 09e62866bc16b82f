import * as z from 'zod';
import { DAY, MINUTE, parseDuration } from '../../core/base/clock.ts';
import type { Project, Settings, ValuesOf } from '../../core/workspace/config.ts';

const USUAL_SOAK_MS = 10 * MINUTE;

const projectKeys = {
  /** How long it is watched after a deploy. */
  soak: z
    .string()
    .refine(
      (text) => (parseDuration(text) ?? Infinity) <= DAY,
      'use a time such as "10m", of a day at most',
    )
    .optional(),
};

export const deploySettings: Settings = { project: projectKeys };

export function soakOf({ soak = '' }: Project): number {
  return parseDuration(soak) ?? USUAL_SOAK_MS;
}

declare module '../../core/workspace/config.ts' {
  interface Project extends ValuesOf<typeof projectKeys> {}
}
