import type { Services } from '../services.ts';

export type WatchServices = Pick<
  Services,
  | 'clock'
  | 'logger'
  | 'fetch'
  | 'workspace'
  | 'database'
  | 'projects'
  | 'machines'
  | 'logSources'
  | 'bridges'
  | 'agents'
  | 'conversations'
>;
