import type { Incidents } from '../incidents/index.ts';
import type { Services } from '../services.ts';
import type { Schedules } from './schedules.ts';

export type ScheduleServices = Pick<
  Services,
  'clock' | 'logger' | 'workspace' | 'database' | 'machines' | 'conversations'
> & { incidents: Incidents };

export type SchedulesContext = ScheduleServices & { schedules: Schedules };
