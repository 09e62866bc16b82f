import type { Services } from '../services.ts';
import type { Schedules } from './schedules.ts';

export type ScheduleServices = Pick<
  Services,
  'clock' | 'logger' | 'workspace' | 'database' | 'machines' | 'conversations' | 'incidents'
>;

export type SchedulesContext = ScheduleServices & { schedules: Schedules };
