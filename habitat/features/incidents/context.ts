import type { Services } from '../services.ts';
import type { Timeline } from '../timeline/index.ts';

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
> & { timeline: Timeline };
