// A file beside the database that names the owner, so that they can be told when the database is
// lost. It also shows that there has been one.
import { statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { readTextFile, writeFileAtomic, type Workspace } from '../../habitat/internal.ts';

export class OwnerNote {
  readonly #path: string;

  constructor({ stateDir }: Workspace) {
    this.#path = join(stateDir, 'owner');
  }

  owner(): number | undefined {
    return Number(readTextFile(this.#path)) || undefined;
  }

  save(owner: number): void {
    if (this.owner() !== owner) writeFileAtomic(this.#path, `${owner}\n`);
  }

  /** Whether the owner has heard of a fault, and not yet that it is over. */
  isAlarmed(): boolean {
    return statSync(this.#path, { throwIfNoEntry: false })?.mtimeMs === 0;
  }

  /** It is kept as the file's time, which a full disk still takes. Returns whether this one did. */
  setAlarmed(isAlarmed: boolean): boolean {
    const seconds = isAlarmed ? 0 : 1;
    try {
      utimesSync(this.#path, seconds, seconds);
      return true;
    } catch {
      return false;
    }
  }
}
