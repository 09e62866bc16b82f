import * as z from 'zod';

export const bridgeProjectFields = {
  /** Set when the project lives on another machine, behind a bridge. */
  remote: z.object({ url: z.url(), tokenSecret: z.string().optional() }).optional(),
};

export const bridgeConfigFields = {
  bridgeRuntime: z.enum(['dagger', 'bubblewrap']).optional(),
};
