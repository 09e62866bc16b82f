// What a machine's bridge lets Jeeves do. The bridge enforces it. Jeeves knows it too, so that it
// never asks the owner to approve what would then be refused.
import { JeevesError } from '../core/base/errors.ts';
import type { Button } from '../core/base/reply.ts';
import type { Mode } from './settings.ts';

interface NamedCommand {
  command: string;
  /** The one folder in which it may run. Unset when any will do. */
  folder?: string;
}

export interface Policy {
  mode: Mode;
  /** What a limited bridge runs, besides the programs that only read. */
  commands: NamedCommand[];
}

/** A shell command, and the folder in which it is to run. Without a command, a write to a file. */
export type Action = Partial<NamedCommand>;

export function allows({ mode, commands }: Policy, action: Action): boolean {
  const isAction = ({ command, folder }: NamedCommand): boolean =>
    command === action.command && (!folder || folder === action.folder);
  return mode === 'full' || (mode === 'limited' && commands.some(isAction));
}

/** Says that a machine's mode forbids something. Its buttons allow it. */
export class Refusal extends JeevesError {
  constructor(mode: Mode, message: string, buttons: Button[] = []) {
    super(mode === 'read-only' ? 'BRIDGE_READ_ONLY' : 'BRIDGE_LIMITED', message, { buttons });
  }
}

/** What a mode lets Jeeves do, as the end of a sentence that begins "Jeeves may". */
export const MODE_MEANINGS: Record<Mode, string> = {
  'read-only': 'only read',
  limited: 'read, and run only the commands that you named',
  full: 'read, and run any command that you approve',
};
