import type { Incidents } from '../incidents/index.ts';
import type { Services } from '../services.ts';
import type { Timeline } from '../timeline/index.ts';

export type AppServices = Pick<
  Services,
  'clock' | 'logger' | 'database' | 'workspace' | 'projects' | 'machines' | 'conversations'
> & { incidents: Incidents; timeline: Timeline };
