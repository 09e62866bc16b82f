// A model writes to memory without asking, so every change is shown in the chat and can be undone.
import { mayRead, type CallContext } from '../../core/agent/tool.ts';
import { DAY } from '../../core/base/clock.ts';
import { shortHash } from '../../core/base/hash.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { Services } from '../services.ts';
import { Notes, type MemoryScope } from './notes.ts';

export type MemoryServices = Pick<Services, 'clock' | 'workspace' | 'database' | 'projects'>;

/** What an Undo button takes back. */
interface Change extends MemoryScope {
  action: 'add' | 'remove';
  note: string;
  at: number;
}

const UNDO_LASTS_MS = 30 * DAY;
const CHANGE_SETTING = 'memory-change:';

/** The change is recorded before it is made, so that a crash in between cannot hide it. */
export function changeOnce(
  { clock, database, workspace }: MemoryServices,
  call: CallContext,
  plan: () => Omit<Change, 'at'> | undefined,
): Change | undefined {
  const id = shortHash(call.key, 12);
  let change = database.setting<Change>(CHANGE_SETTING + id);
  if (!change) {
    const planned = plan();
    if (!planned) return undefined;
    change = { ...planned, at: clock.now() };
    database.saveSetting(CHANGE_SETTING + id, change);
  }

  new Notes(workspace, change)[change.action](change.note);
  call.post({
    text: describeChange(change),
    card: `memory-${id}`,
    buttons: [[{ label: 'Undo', command: `/memory_undo ${id}` }]],
  });
  return change;
}

function describeChange({ action, note, projectId }: Change): string {
  const forProject = projectId ? ` for ${escapeMarkdown(projectId)}` : '';
  return `${action === 'add' ? 'Remembered' : 'Forgotten'}${forProject}: ${escapeMarkdown(note)}`;
}

export function undoCommand({ database, workspace }: MemoryServices): Command {
  return {
    name: 'memory_undo',
    usage: 'change',
    description: 'Take back a change to memory',
    effect: 'repeatable',
    hidden: true,

    run({ args: id, scope }) {
      const change = database.setting<Change>(CHANGE_SETTING + id);
      if (!change || !mayRead(scope, change.sharedChat)) {
        return 'That change is too old to undo. /memory shows the file to edit.';
      }

      const action = change.action === 'add' ? 'remove' : 'add';
      new Notes(workspace, change)[action](change.note);
      return { text: `Undone. ${describeChange({ ...change, action })}`, card: `memory-${id}` };
    },
  };
}

export function pruneChanges({ database }: MemoryServices, now: number): void {
  database.run(
    "DELETE FROM settings WHERE name LIKE ? AND value ->> 'at' < ?",
    `${CHANGE_SETTING}%`,
    now - UNDO_LASTS_MS,
  );
}
