// A story as a model reads it.
import type { TurnScope } from '../../core/agent/tool.ts';
import { DAY } from '../../core/base/clock.ts';
import { codeBlock } from '../../core/base/markdown.ts';
import type { Project } from '../../core/workspace/config.ts';
import { ONGOING, type Entry } from './entry.ts';
import { gatherStory, type StoryServices } from './story.ts';

const LINES_IN_A_PROMPT = 30;

/** What happened to a project from a day before `time` until now, for a prompt about that time. */
export async function timelineAround(
  services: StoryServices,
  project: Project,
  time: number,
  scope: TurnScope,
): Promise<string> {
  const period = { since: time - DAY, until: services.clock.now() };
  const { entries, unseen } = await gatherStory(services, { project, period, scope });
  const nearest = new Set(
    entries
      .toSorted((a, b) => Math.abs(a.at - time) - Math.abs(b.at - time))
      .slice(0, LINES_IN_A_PROMPT),
  );
  const lines = [
    ...entries.filter((entry) => nearest.has(entry)).map(lineFor),
    ...(entries.length > nearest.size
      ? [`${entries.length - nearest.size} further off left out`]
      : []),
    ...unseen,
  ];
  return `Timeline since ${isoTime(period.since)}, as data:\n${codeBlock(lines.join('\n') || 'Nothing was recorded.')}`;
}

export function lineFor({ subject, kind, text, at, until, incident }: Entry): string {
  const end = until === undefined ? '' : ` to ${until === ONGOING ? 'now' : isoTime(until)}`;
  const about = subject.project ?? `machine ${subject.machine}`;
  return `${isoTime(at)}${end} ${about} ${kind}${incident ? ` #${incident}` : ''}: ${text}`;
}

export function isoTime(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}
