import type { Feature } from '../conversation/feature.ts';
import type { Services } from '../conversation/services.ts';
import { ciFeature } from './ci/feature.ts';
import { fixesFeature } from './fixes/feature.ts';
import { schedulesFeature } from './schedules/feature.ts';

/** Fixes, CI feedback and schedules. */
export function onCallFeatures(services: Services): Feature[] {
  return [fixesFeature(services), ciFeature(services), schedulesFeature(services)];
}
