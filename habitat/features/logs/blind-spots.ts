// What a project's patterns should show and do not, so that no watch or status is calm about it.
import { codeOf, messageOf } from '../../core/base/errors.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Machines } from '../../machines/machines.ts';
import { findLogFiles, missingFolderOf, placePattern, type Matches } from './files.ts';

interface BlindSpot {
  /** The pattern, or the project's folder when that is what is missing. */
  place: string;
  cause: string;
  /** Whether files may be there all the same. */
  isOutOfReach: boolean;
}

/** This many of a pattern's newest files are tried. */
const FILES_TRIED = 5;

/** Why a pattern has found less than it should, if it has. */
export async function blindSpotOf(
  machines: Machines,
  project: Project,
  pattern: string,
  { files, refusals, note }: Matches,
): Promise<BlindSpot | undefined> {
  const refusal = refusals.find(({ message }) => !message.includes("Jeeves's own state"));
  if (files.length > 0) {
    const cause = refusal?.message ?? note;
    return cause ? { place: pattern, cause, isOutOfReach: false } : undefined;
  }
  if (refusals[0]) return { place: pattern, cause: refusals[0].message, isOutOfReach: true };

  const { outside } = placePattern(project, pattern, machines.of(project));
  const missing = outside ? undefined : await missingFolderOf(machines, project);
  if (missing) return { place: project.projectPath, cause: missing, isOutOfReach: true };

  // Some programs make a new log only when they next have something to say.
  const copies = await findLogFiles(machines, project, pattern, { withRotated: true });
  if (copies.files.length > 0) return undefined;

  const remedy = `If the app logs elsewhere, /detect ${project.id} finds where.`;
  const cause = note ?? `No file matches ${pattern}. ${remedy}`;
  return { place: pattern, cause, isOutOfReach: false };
}

/** Looks now, and returns a sentence for each pattern or file that cannot be read. */
export async function blindSpotsOf(
  machines: Machines,
  project: Project,
  signal?: AbortSignal,
): Promise<string[]> {
  const causes = new Set<string>();
  for (const { pattern } of project.logPatterns ?? []) {
    const found = await findLogFiles(machines, project, pattern, { signal });
    const spot = await blindSpotOf(machines, project, pattern, found);
    if (spot) causes.add(spot.cause);

    const tries = found.files.slice(0, FILES_TRIED).map(({ source, path }) =>
      source.read(path, 0, 1).catch((error: unknown) => {
        if (codeOf(error) !== 'FILE_NOT_FOUND') causes.add(messageOf(error));
      }),
    );
    await Promise.all(tries);
  }
  return [...causes];
}
