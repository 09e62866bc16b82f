import type { Feature } from '../../conversation/feature.ts';
import type { Services } from '../../conversation/services.ts';

export function watchesFeature(_services: Services): Feature {
  return {};
}
