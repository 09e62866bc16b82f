import { appendFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makePrivateFolder, PRIVATE_FILE } from '../core/base/files.ts';
import type { SandboxContext } from './context.ts';

const LARGEST_LOG = 10 * 1024 * 1024;

export interface LogFile {
  path: string;
  write: (text: string) => void;
}

/** The masked log of one run of a bridge. Past 10 MB, nothing more is added. */
export function openLogFile({ clock, workspace }: SandboxContext, id: string): LogFile {
  const time = new Date(clock.now()).toISOString().replace(/[:.]/g, '-');
  const path = join(workspace.sessionsDir, 'logs', `bridge-${id}-${time}.log`);
  let size = 0;

  const write = (text: string): void => {
    if (text.trim() === '' || size > LARGEST_LOG) return;
    try {
      if (size === 0) makePrivateFolder(dirname(path));
      size += text.length;
      appendFileSync(path, `${workspace.masker.output(text).trimEnd()}\n`, { mode: PRIVATE_FILE });
    } catch {
      // A log that cannot be written must not break the work that it describes.
    }
  };
  return { path, write };
}
