import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder, writeFileAtomic } from '../base/files.ts';
import { loadPrompt } from '../base/prompts.ts';
import { AGENT_FILE, STIMULUS_FILE, stimulusFiles } from './stimulus.ts';
import type { Workspace } from './workspace.ts';

export function isOnboarded(workspace: Workspace): boolean {
  return existsSync(workspace.config.path);
}

/** Writes the starting files that are missing, never touching one that exists. Returns their paths. */
export function prepareWorkDir(workspace: Workspace): string[] {
  const { workDir, sessionsDir, config } = workspace;
  makePrivateFolder(workDir);
  makePrivateFolder(sessionsDir);

  // The config comes last, because it is what marks a work dir as set up.
  const files = new Map<string, string>();
  if (stimulusFiles(workspace).length === 0) {
    files.set(join(workDir, STIMULUS_FILE), loadPrompt('JEEVES_PROMPT'));
  }
  files.set(join(workDir, AGENT_FILE), loadPrompt('AGENT'));
  files.set(config.path, JSON.stringify({ agents: [] }, null, 2));

  const missing = [...files].filter(([path]) => !existsSync(path));
  for (const [path, text] of missing) writeFileAtomic(path, `${text}\n`);
  return missing.map(([path]) => path);
}
