import * as z from 'zod';
import { checkedLater } from '../config-keys.ts';
import { mcpServerSchema } from './mcp.ts';

/** US dollars for a million tokens. */
const rate = z.number().nonnegative();

export const extensionProjectFields = {
  skillsFromGit: z.array(z.string()).optional(),
};

export const extensionConfigFields = {
  skillsDirs: z.array(z.string()).default(['./skills']),
  skillsFromGit: z.array(z.string()).default([]),
  skillsCacheDir: z.string().default('repos'),
  toolsDir: z.string().default('tools'),
  /** Each entry is checked when it is used, so that one bad server stops nothing else. */
  mcpServers: z.record(z.string(), checkedLater(mcpServerSchema)).default({}),
  memoryFiles: z
    .object({
      enabled: z.boolean().default(false),
      files: z.array(z.string()).default([]),
      journalFile: z.string().optional(),
    })
    .optional(),
  /** By `provider/model`. */
  prices: z
    .record(
      z.string(),
      z.object({
        input: rate,
        output: rate,
        cacheRead: rate.optional(),
        cacheWrite: rate.optional(),
      }),
    )
    .default({}),
  /** US dollars. */
  dailyBudget: z.number().positive().optional(),
};

const CREDENTIAL_NAME = /key|token|secret|password|authorization|cookie/i;

/** The credentials that were pasted into `mcpServers`, which have to be masked like any other. */
export function credentialsIn(mcpServers: Record<string, unknown>): string[] {
  return Object.values(mcpServers).flatMap((server) => {
    const { env, headers } = (server ?? {}) as { env?: object; headers?: object };
    return Object.entries({ ...env, ...headers }).flatMap(([name, value]) =>
      CREDENTIAL_NAME.test(name) && typeof value === 'string' && !value.includes('${')
        ? value.replace(/^(Bearer|Basic|token) +/i, '')
        : [],
    );
  });
}
