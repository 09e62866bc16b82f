import type { Feature } from '../conversation/feature.ts';
import type { Services } from '../conversation/services.ts';

export interface ExtensionOptions {
  skipSkills?: boolean;
  skipWorkDirTools?: boolean;
}

/** The ways in which an owner shapes Jeeves without forking it. */
export function extensionFeatures(_services: Services, _options: ExtensionOptions = {}): Feature[] {
  return [];
}
