import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { GIT_ENV } from './environment.ts';
import { temporaryFolder, writeFiles } from './folders.ts';

export { GIT_ENV };

export function git(folder: string, ...args: string[]) {
  return execFileSync('git', args, {
    cwd: folder,
    env: GIT_ENV,
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim();
}

/** Writes and commits the files. Returns the commit's id. */
export function commitFiles(
  folder: string,
  files: Record<string, string>,
  message = 'Change files',
) {
  writeFiles(folder, files);
  git(folder, 'add', '--all');
  git(folder, 'commit', '--quiet', '--allow-empty', '--message', message);
  return git(folder, 'rev-parse', 'HEAD');
}

/** A real repository with one commit on `main`. */
export function createRepository(files: Record<string, string>, folder = temporaryFolder()) {
  mkdirSync(folder, { recursive: true });
  git(folder, 'init', '--quiet', '--initial-branch', 'main');
  commitFiles(folder, files, 'Start the project');
  return folder;
}
