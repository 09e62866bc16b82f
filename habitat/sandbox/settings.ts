import * as z from 'zod';
import type { Settings, ValuesOf } from '../core/workspace/config.ts';

/** A leading letter or digit keeps a name from being read as an option. */
const aptPackage = z.string().regex(/^[a-z0-9][a-z0-9+.:=~-]{0,200}$/, 'use a Debian package name');

const skillRepoSchema = z.object({
  name: z.string().regex(/^\w[\w.-]{0,63}$/, 'use letters, digits and . _ -'),
  gitRepo: z.string().regex(/^[^-\s]\S*$/, 'use a git URL or owner/name'),
  /** Default: `/opt/<name>`. */
  containerPath: z
    .string()
    .regex(/^(\/\w[\w.-]*){2,}$/, 'use an absolute path such as /opt/name')
    .optional(),
  aptPackages: z.array(aptPackage).optional(),
});

export const provisioningSchema = z.object({
  baseImage: z.string().min(1).optional(),
  aptPackages: z.array(aptPackage).max(200).optional(),
  /** Run in order in /workspace, on the owner's commit, with the network and without secrets. */
  setupCommands: z.array(z.string().min(1)).max(50).optional(),
  skillRepos: z.array(skillRepoSchema).max(50).optional(),
  detectedTools: z.array(z.string()).optional(),
  projectType: z.string().optional(),
  analyzedAt: z.string().optional(),
});

export type Provisioning = z.infer<typeof provisioningSchema>;

const MEMORY_SIZE = /^(\d+(?:\.\d+)?) ?([MG])i?B?$/i;
const SMALLEST_MEMORY_CAP = 64 * 1024 ** 2;

/** The bytes of a size such as "2GB" or "512M". NaN when it is none. */
export function bytesOf(size: string): number {
  const [, number, unit] = MEMORY_SIZE.exec(size.trim()) ?? [];
  return Math.floor(Number(number) * 1024 ** (unit?.toUpperCase() === 'G' ? 3 : 2));
}

const MEMORY_HINT = 'use a size of at least 64MB, such as "2GB", or "off"';
const sandboxMemory = z
  .string(MEMORY_HINT)
  .refine((size) => size === 'off' || bytesOf(size) >= SMALLEST_MEMORY_CAP, MEMORY_HINT)
  .optional();

const projectKeys = {
  bridgeProvisioning: provisioningSchema.optional(),
  /** Gives its sandbox the network without approval. "host" adds localhost and private addresses. */
  sandboxNetwork: z.literal([true, false, 'host'], 'use true, false or "host"').optional(),
  sandboxMemory,
  /** The port that `agent start` tries first. */
  mcpPort: z.number().int().min(1).max(65_535).optional(),
};

const configKeys = {
  bridgeRuntime: z.enum(['dagger', 'bubblewrap']).optional(),
  /** The memory cap of each sandbox whose project sets none. */
  sandboxMemory,
  /** More folders that bubblewrap shows read-only, for toolchains in unusual places. */
  sandboxToolchains: z.array(z.string().min(1)).optional(),
};

export const sandboxSettings: Settings = { config: configKeys, project: projectKeys };

declare module '../core/workspace/config.ts' {
  interface Config extends ValuesOf<typeof configKeys> {}
  interface Project extends ValuesOf<typeof projectKeys> {}
}
