// The shape of config.json. Keys that it does not name are kept, and left alone.
import * as z from 'zod';
import { bridgeConfigFields, bridgeProjectFields } from '../../sandbox/settings.ts';
import { extensionConfigFields, extensionProjectFields } from './schema/extensions.ts';
import { logProjectFields } from '../../features/logs/settings.ts';

/** An id becomes part of folder names, so it can hold no separator and cannot be `..`. */
export const PROJECT_ID = /^[\p{L}\p{N}_][\p{L}\p{N}._-]{0,63}$/u;

const projectSchema = z.object({
  id: z.string().regex(PROJECT_ID, 'use up to 64 letters, digits, dots, hyphens or underscores'),
  name: z.string().min(1),
  projectPath: z.string().min(1),
  gitRemote: z.string().optional(),
  /** Names of the secrets that this project's sandbox gets. */
  secrets: z.array(z.string()).optional(),
  commands: z.record(z.string(), z.string()).optional(),
  statusFile: z.string().optional(),
  verificationFile: z.string().optional(),
  /** `provider/model`, or a model of the default provider, for this project's sub-agent. */
  model: z.string().optional(),
  ...logProjectFields,
  ...bridgeProjectFields,
  ...extensionProjectFields,
});

/** People leave out the name when it is the same as the id. */
function withDefaultName(entry: unknown): unknown {
  const hasId = typeof entry === 'object' && entry !== null && 'id' in entry;
  return hasId ? { name: entry.id, ...entry } : entry;
}

function isTimeZone(name: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone: name }));
  } catch {
    return false;
  }
}

export const configSchema = z.object({
  agents: z.array(z.preprocess(withDefaultName, projectSchema)).default([]),
  name: z.string().optional(),
  defaultProvider: z.string().optional(),
  defaultModel: z.string().optional(),
  /** Tried in order when the chosen model is out of service. Each is `provider/model`. */
  fallbackModels: z.array(z.string()).default([]),
  timezone: z.string().refine(isTimeZone, 'use a zone name such as Europe/London').optional(),
  stimulusFile: z.string().optional(),
  compactAtTokens: z.number().int().min(1000).default(60_000),
  heartbeatUrl: z.url().optional(),
  web: z.object({ allowHosts: z.array(z.string()).default([]) }).prefault({}),
  ...bridgeConfigFields,
  ...extensionConfigFields,
});

export type Config = z.infer<typeof configSchema>;

/** A managed project: one entry of `agents`. */
export type Project = z.infer<typeof projectSchema>;
