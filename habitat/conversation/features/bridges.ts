import type { Feature } from '../feature.ts';

export function bridgesFeature(_services: object): Feature {
  return {};
}
