import type { Feature } from '../core/conversation/feature.ts';
import type { Services } from './services.ts';
import { ciFeature } from './ci/index.ts';
import { fixesFeature } from './fixes/index.ts';
import { schedulesFeature } from './schedules/index.ts';

/** Fixes, CI feedback and schedules. */
export function onCallFeatures(services: Services): Feature[] {
  return [fixesFeature(services), ciFeature(services), schedulesFeature(services)];
}
