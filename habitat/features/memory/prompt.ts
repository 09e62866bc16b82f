import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../core/base/errors.ts';
import { readTextFile } from '../../core/base/files.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { memoryFileOf, type MemoryScope } from './notes.ts';

/** How many characters of each file go into the prompt, where every request pays for them. */
export const MEMORY_CAP = 6000;
const JOURNAL_LINES = 20;

/** The sections of the prompt that hold memory. A sub-agent sees only its own project's. */
export function memorySections(workspace: Workspace, scope: MemoryScope): string[] {
  const own = section(workspace, memoryFileOf(scope));
  if (scope.projectId) return own;

  const { agents, memoryFiles } = workspace.config.current();
  const { enabled, files = [], journalFile } = memoryFiles ?? {};
  const areShown = enabled && !scope.sharedChat;
  const listed = areShown ? [...new Set(files.concat(journalFile || []))] : [];
  const journal = journalFile ?? (files.length > 1 ? files.at(-1) : undefined);

  // A repository can influence what its sub-agent writes, so those files are only named here.
  const ofProjects = agents
    .map(({ id }) => memoryFileOf({ projectId: id }))
    .filter((file) => existsSync(join(workspace.workDir, file)));

  return [
    ...own,
    ...listed.flatMap((file) => section(workspace, file, file === journal ? JOURNAL_LINES : 0)),
    ...(ofProjects.length > 0
      ? [loadPrompt('memory-of-projects', { files: ofProjects.join(', ') })]
      : []),
  ];
}

function section(workspace: Workspace, file: string, lastLines = 0): string[] {
  let text: string;
  try {
    text = readTextFile(workspace.resolvePath(file))?.trim() ?? '';
  } catch (error) {
    text = loadPrompt('memory-unreadable', { cause: messageOf(error) });
  }
  if (!text) return [];

  const notes = newestPart(text.split('\n').slice(-lastLines).join('\n'));
  const gap = notes.length < text.length ? `${loadPrompt('memory-cut')}\n` : '';
  return [loadPrompt('memory', { file, notes: gap + notes })];
}

/** The end of a text that fits the cap, in whole lines unless one line fills it. */
export function newestPart(text: string): string {
  if (text.length <= MEMORY_CAP) return text;
  const end = text.slice(-MEMORY_CAP - 1);
  return end.slice(Math.max(1, end.indexOf('\n') + 1)).toWellFormed();
}
