import type { Feature } from '../../core/conversation/feature.ts';
import type { StoryServices } from './story.ts';

export { ONGOING } from './entry.ts';
export { timelineAround } from './for-model.ts';
export { Timeline } from './timeline.ts';

export function timelineFeature({ timeline }: StoryServices): Feature {
  return { prune: (now) => timeline.prune(now) };
}
