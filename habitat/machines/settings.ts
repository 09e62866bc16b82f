import * as z from 'zod';
import { PROJECT_ID, type Settings, type ValuesOf } from '../core/workspace/config.ts';

/** How much Jeeves may do on a machine, from the least to the most. Its bridge enforces it. */
export const MODES = ['read-only', 'limited', 'full'] as const;
export type Mode = (typeof MODES)[number];

/** It cannot begin with a hyphen, and holds nothing that a ProxyCommand's shell would act on. */
export const DESTINATION = /^(?:\w[\w.@+-]*@)?[\w:][\w.:%-]*$/;

const sshEntry = z.object({
  /** `user@host`, a host, or a Host of the owner's SSH config. */
  ssh: z.string().regex(DESTINATION, 'use user@host, or a Host of your SSH config'),
  port: z.number().int().min(1).max(65_535).optional(),
  /** Default: `limited`. */
  mode: z.enum(MODES).optional(),
  /** What `~` stands for there. */
  home: z.string().optional(),
});

export type SshEntry = z.infer<typeof sshEntry>;
export type SshAddress = Pick<SshEntry, 'ssh' | 'port'>;

const name = z
  .string()
  .regex(PROJECT_ID, 'use up to 64 letters, digits, dots, hyphens or underscores')
  .refine((id) => id !== 'local', '"local" stands for this machine');

const configKeys = { machines: z.record(name, sshEntry).optional() };

export const machineSettings: Settings = { config: configKeys };

declare module '../core/workspace/config.ts' {
  interface Config extends ValuesOf<typeof configKeys> {}
}
