import type { Services } from '../../conversation/services.ts';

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
