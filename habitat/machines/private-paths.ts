// What holds the words of a conversation. No project's logs or status lead into these, and the file
// tools open them only for the owner, in private.
import { join } from 'node:path';
import { expandHome, isInside, realPathOf } from '../core/base/paths.ts';
import type { Config } from '../core/workspace/config.ts';
import type { Workspace } from '../core/workspace/workspace.ts';

/** These three are relative to the work dir. */
export const OWNER_MEMORY = 'MEMORY.md';
const CHAT_MEMORY_FOLDER = 'memory/chats';
const NOTES_FOLDER = 'notes';

/** Watches ask every few seconds for each project, so the disk is asked once for each config. */
const realPaths = new WeakMap<Config, string[]>();

export function claudeHistoryFolder(workspace: Workspace): string {
  const configDir = expandHome(workspace.env('CLAUDE_CONFIG_DIR') ?? '~/.claude', workspace.home);
  return join(configDir, 'projects');
}

export function privatePaths(workspace: Workspace): string[] {
  const { files = [], journalFile = [] } = workspace.config.current().memoryFiles ?? {};
  const inWorkDir = [OWNER_MEMORY, CHAT_MEMORY_FOLDER, NOTES_FOLDER, files, journalFile].flat();
  return [
    workspace.sessionsDir,
    claudeHistoryFolder(workspace),
    ...inWorkDir.map((path) => workspace.resolvePath(path)),
  ];
}

/** Those that lie in a folder, or hold it. Most projects have none. */
export function privatePathsAt(workspace: Workspace, folder: string): string[] {
  const config = workspace.config.current();
  const paths = realPaths.get(config) ?? privatePaths(workspace).map((path) => realPathOf(path));
  realPaths.set(config, paths);

  const root = realPathOf(folder);
  return paths.filter((path) => isInside(root, path) || isInside(path, root));
}

/** The notes and the memory that a guest's chat or a group has to itself, from the work dir. */
export function ownPathsOf(sharedChat: string): { notes: string; memory: string } {
  return {
    notes: `${NOTES_FOLDER}/${sharedChat}`,
    memory: `${CHAT_MEMORY_FOLDER}/${sharedChat}.md`,
  };
}
