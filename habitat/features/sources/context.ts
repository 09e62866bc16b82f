import type { Incidents } from '../incidents/index.ts';
import type { Services } from '../services.ts';

export type WatchServices = Pick<
  Services,
  'clock' | 'logger' | 'database' | 'projects' | 'machines' | 'conversations'
> & { incidents: Incidents };
