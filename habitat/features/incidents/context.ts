import type { Services } from '../services.ts';

export type IncidentsContext = Pick<
  Services,
  | 'clock'
  | 'logger'
  | 'workspace'
  | 'database'
  | 'projects'
  | 'machines'
  | 'agents'
  | 'conversations'
>;
