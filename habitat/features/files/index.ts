import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';
import { pruneSentFiles } from './send.ts';

export { within } from './places.ts';
export { fileToolSet } from './tools.ts';

export function filesFeature({ workspace }: Pick<Services, 'workspace'>): Feature {
  return { prune: (now) => pruneSentFiles(workspace, now) };
}
