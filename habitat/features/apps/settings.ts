import * as z from 'zod';
import { credentialsInside } from '../../core/base/masking/settings.ts';
import type { Settings, ValuesOf } from '../../core/workspace/config.ts';

const appSchema = z
  .object({
    manager: z.enum(['pm2', 'systemd', 'docker', 'process']),
    name: z.string().min(1),
    /** The PM2_HOME of its pm2. */
    home: z.string().startsWith('/').optional(),
    /** Whether its unit belongs to the user's own systemd. */
    user: z.boolean().optional(),
    /** How many of a bare process have to run. */
    instances: z.number().int().min(1).optional(),
    /** A URL that its own machine asks, to see that it answers. */
    probe: z
      .url({
        protocol: /^http$/,
        hostname: /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/,
        error: 'use an http:// URL on localhost',
      })
      .optional(),
    /** A command that restarts it and returns. */
    restart: z.string().min(1).optional(),
    /** For a bare process without `restart`: the command that is the app, and stays running. */
    start: z.string().min(1).optional(),
  })
  .refine(
    ({ manager, home }) => (manager === 'pm2') === Boolean(home),
    'give "home", the PM2_HOME, for a pm2 app and for no other',
  );

/** One entry of a project's `apps`. */
export type App = z.infer<typeof appSchema>;

const projectKeys = { apps: z.array(appSchema).optional() };

export const appSettings: Settings = {
  project: projectKeys,
  credentials: ({ agents }) =>
    agents
      .flatMap(({ apps = [] }) => apps)
      .flatMap(({ restart = '', start = '' }) => credentialsInside(`${restart} ${start}`)),
};

declare module '../../core/workspace/config.ts' {
  interface Project extends ValuesOf<typeof projectKeys> {}
}
