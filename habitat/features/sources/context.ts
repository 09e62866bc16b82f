import type { Services } from '../services.ts';

export type WatchServices = Pick<
  Services,
  | 'clock'
  | 'logger'
  | 'fetch'
  | 'workspace'
  | 'database'
  | 'projects'
  | 'logSources'
  | 'bridges'
  | 'agents'
  | 'conversations'
>;
