// What was typed in earlier chats, for the up arrow. It is a convenience, so it never fails.
import { join } from 'node:path';
import { findCommand, holdsSecret, parseCommand } from '../../../habitat/internal.ts';
import { readTextFile, writeFileAtomic, type OpenServices } from '../../../habitat/internal.ts';

const FILE = 'chat-history';

/** Newest first. */
export function loadHistory({ workspace, logger }: OpenServices): string[] {
  try {
    return (readTextFile(join(workspace.stateDir, FILE)) ?? '').split('\n').filter(Boolean);
  } catch (error) {
    logger.warn('Could not read the input history', { error });
    return [];
  }
}

/** Saves the lines, and first takes the newest out of them if it may hold a secret. */
export function saveHistory(
  { workspace, conversations, logger }: OpenServices,
  lines: string[],
): void {
  const [newest = ''] = lines;
  const commands = conversations.commands();
  const typed = parseCommand(newest);
  // What follows an unknown command may be a secret after a mistyped /secret.
  const isUnknown = typed?.args && !findCommand(commands, typed.name);
  if (isUnknown || holdsSecret(commands, newest)) lines.shift();

  try {
    const text = workspace.masker.text(lines.join('\n'));
    writeFileAtomic(join(workspace.stateDir, FILE), `${text}\n`, { flush: false });
  } catch (error) {
    logger.warn('Could not save the input history', { error });
  }
}
