// The sources that speak up when logs are not being read, so that silence can be trusted.
import type { Project } from '../../../core/workspace/config.ts';
import type { Subject } from '../../../machines/subject.ts';
import type {
  Finding,
  Incident,
  Incidents,
  Occurred,
  Source,
  Watch,
  Wording,
} from '../../incidents/index.ts';
import type { LogFollower, NewLines } from '../../logs/index.ts';

const UNREADABLE = 'unreadable-log';
const SKIPPED = 'skipped-log';
const MOST_UNREADABLE = 3;
const FOLDER_IS_GONE = "The project's folder is gone";

export function unreadableLogs(
  incidents: Incidents,
  followersOf: (watch: Watch) => LogFollower[],
): Source {
  return {
    name: UNREADABLE,
    listsOnlyTrouble: true,
    describe: describeUnreadable,

    async check(watch, { unreachable }) {
      if (await unreachable) return undefined;
      const problems = [...new Map(followersOf(watch).flatMap((one) => [...one.problems]))];
      const more = problems.length - MOST_UNREADABLE;

      const failing = problems.slice(0, MOST_UNREADABLE).map(([key, cause], index): Finding => {
        const isFolder = key === watch.project.projectPath;
        const isLast = more > 0 && index === MOST_UNREADABLE - 1;
        return {
          key,
          state: 'failing',
          title: isFolder ? FOLDER_IS_GONE : 'A log cannot be read',
          place: key,
          sample: isLast ? `${cause}\nNor can ${more} more be read.` : cause,
        };
      });

      // A log that is hidden by a greater trouble has not recovered.
      const hidesOthers =
        more > 0 || problems.some(([key]) => key === watch.project.projectPath || key === 'logs');
      const hidden = (hidesOthers ? incidents.open({ project: watch.project.id }) : [])
        .filter(
          ({ source, key }) => source === UNREADABLE && failing.every((one) => one.key !== key),
        )
        .map(({ key }): Finding => ({ key, state: 'unknown' }));
      return [...failing, ...hidden];
    },
  };
}

function describeUnreadable({ key, title, subject }: Incident): Wording {
  const find = { label: 'Find logs', command: `/detect ${subject.project}` };
  return {
    canDiagnose: false,
    buttons: title === FOLDER_IS_GONE ? [] : [find],
    recovery: `${key} can be read again`,
  };
}

export const skippedLogs: Source = {
  name: SKIPPED,
  noun: 'unread log',
  describe: ({ subject }) => ({
    canDiagnose: false,
    buttons: [{ label: 'Errors', command: `/errors ${subject.project}` }],
  }),
  // A round with no findings lets its incidents close once they are quiet.
  check: async () => [],
};

/** A report for each stretch of a log that a look has given up on. */
export function skipsIn(
  { id }: Project,
  found: NewLines[],
): (Occurred & { subject: Subject; source: string })[] {
  const origin = { subject: { project: id }, source: SKIPPED };
  return found.flatMap(({ source: place, skipped: sample }) =>
    sample ? { ...origin, key: place, title: 'Part of a log was not read', place, sample } : [],
  );
}
