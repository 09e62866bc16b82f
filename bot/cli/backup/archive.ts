// What a backup holds: a gzipped tar of `work/`, `sessions/` and a manifest.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import {
  BACKUP_MANIFEST,
  JeevesError,
  readTextFile,
  writeFileAtomic,
} from '../../../habitat/internal.ts';

export const WORK = 'work';
export const SESSIONS = 'sessions';

const FORMAT = 1;

const manifestSchema = z.object({
  created: z.string(),
  /** Where the work dir was, so that paths into it can follow it to a new place. */
  workDir: z.string(),
  /** Symbolic links and their targets. Unpacking would drop those that lead out of the archive. */
  links: z.record(z.string(), z.string()),
});

export type Manifest = z.infer<typeof manifestSchema>;

export function writeManifest(folder: string, manifest: Manifest): void {
  writeFileAtomic(
    join(folder, BACKUP_MANIFEST),
    JSON.stringify({ format: FORMAT, ...manifest }, null, 2),
  );
}

/** The manifest of an archive that was unpacked into `folder`. */
export function readManifest(folder: string, archive: string): Manifest {
  const saved = parseJson(readTextFile(join(folder, BACKUP_MANIFEST)));
  if (Number(saved?.format) > FORMAT) {
    throw new JeevesError('NEWER_FORMAT', `${archive} is from a newer Jeeves. Upgrade first.`);
  }

  const manifest = manifestSchema.safeParse(saved).data;
  if (!manifest || !existsSync(join(folder, WORK))) {
    throw new JeevesError('INVALID_INPUT', `${archive} is not a backup that Jeeves made.`);
  }
  return manifest;
}

function parseJson(text = ''): { format?: unknown } | undefined {
  try {
    return JSON.parse(text) as { format?: unknown };
  } catch {
    return undefined;
  }
}
