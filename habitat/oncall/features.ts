import type { Feature } from '../conversation/feature.ts';
import type { Services } from '../conversation/services.ts';

/** Schedules, CI feedback and fixes. */
export function onCallFeatures(_services: Services): Feature[] {
  return [];
}
