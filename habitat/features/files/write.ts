import { isUtf8 } from 'node:buffer';
import { mkdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ApprovalRequest, CallContext } from '../../core/agent/tool.ts';
import { explainStorageError, JeevesError } from '../../core/base/errors.ts';
import { writeFileAtomic } from '../../core/base/files.ts';
import { withSecretsKept } from '../../core/base/masking/restoring.ts';
import { findLoneKeyLines } from '../../core/base/masking/private-keys.ts';
import { hide } from '../../core/base/masking/spans.ts';
import { isInside, realPathOf } from '../../core/base/paths.ts';
import { decodeText, encodeLike, formatBytes } from '../../core/base/text.ts';
import { unifiedDiff } from '../../core/base/diff.ts';
import { readBytes } from '../../machines/pages.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { locate, type FileToolsContext, type Place, type Target } from './places.ts';

interface WriteInput extends Target {
  content: string;
}

interface Write extends Place {
  /** What the file holds now, if it exists. */
  before?: Buffer;
  /** What to write, with the secrets that the model saw masked. */
  content: string;
}

const LARGEST_FILE = 1024 * 1024;
/** Any of these may be a link into notes/. */
const PROMPT_PATHS = ['STIMULUS.md', 'AGENT.md', 'MEMORY.md', 'memory', 'prompts', 'skills'];

export async function gateWrite(
  context: FileToolsContext,
  input: WriteInput,
  call: CallContext,
): Promise<ApprovalRequest | undefined> {
  const { path, realPath, project, before, content } = await planWrite(context, input, call);
  if (!project && isNote(context.workspace, realPath)) return undefined;

  // Behind a bridge `path` may still be a link, so the owner is shown where it leads.
  const where = `${project?.remote ? realPath : path} in ${project?.id ?? 'the work dir'}`;
  const old = before ? decodeText(before) : '';
  let verb = before ? 'Change' : 'Create';
  if (old === undefined) verb = 'Replace the binary file';

  const diff = await unifiedDiff(old ?? '', content.replaceAll('\r\n', '\n'));
  // The lines around a change may be a private key's, without the marker that would show it.
  const detail = diff.replace(/^[ -].*/gm, (line) => hide(line, findLoneKeyLines(line)));
  return { summary: `${verb} ${where}`.replace(/\p{Cc}/gu, ' '), detail, language: 'diff' };
}

export async function writeFile(
  context: FileToolsContext,
  input: WriteInput,
  call: CallContext,
): Promise<object> {
  const { source, path, realPath, before, content } = await planWrite(context, input, call);

  // A model reads every file as clean text, so the file's encoding and line ends are kept for it.
  const bytes = encodeLike(before, content);
  if (source.localRoot) saveLocally(realPath, bytes);
  else await source.write?.(path, isUtf8(bytes) ? bytes.toString() : content);
  return { path: input.path, written: true };
}

/** Throws for whatever nobody may write with this tool. */
async function planWrite(
  context: FileToolsContext,
  input: WriteInput,
  call: CallContext,
): Promise<Write> {
  const place = await locate(context, input, call);
  const { source, path, realPath } = place;

  // A Mac's disk ignores case and invisible characters in a name.
  const parts = `${input.path}/${realPath}`.replace(/\p{Cf}/gu, '').toLowerCase();
  if (parts.split('/').includes('.git')) throw refusal(input.path, "is git's own");
  if (source.localRoot) refuseOwnFiles(context.workspace, realPath, input.path);

  if (!source.localRoot && !source.write)
    throw refusal(input.path, 'is behind a bridge that only reads');

  const info = await source.stat(path);
  if (info?.isDirectory) {
    throw new JeevesError('NOT_A_FILE', `${input.path} is a folder. Name a file in it.`);
  }
  if (Math.max(info?.size ?? 0, Buffer.byteLength(input.content)) > LARGEST_FILE) {
    const message = `write_file handles files of up to ${formatBytes(LARGEST_FILE)}.`;
    throw new JeevesError('FILE_TOO_LARGE', message);
  }

  const before = info && (await readBytes(source, path, info.size));
  const old = (before && decodeText(before)) ?? '';
  const content = withSecretsKept(context.workspace.masker, old, input.content);
  return { ...place, before, content };
}

function refuseOwnFiles(workspace: Workspace, realPath: string, name: string): void {
  const { config, workDir, stateDir, sessionsDir } = workspace;
  if (isUnder([config.path, join(workDir, 'config.json')], realPath)) {
    throw refusal(name, 'is the config (agents_update changes a project)');
  }
  const toolFolders = ['tools', config.current().toolsDir].map((dir) => workspace.resolvePath(dir));
  if (isUnder(toolFolders, realPath)) throw refusal(name, 'is code that Jeeves would run');
  if (isUnder([stateDir, sessionsDir], realPath)) throw refusal(name, "is Jeeves's own record");
}

/** Whether a file is in notes/, and the config has not made it part of a prompt. */
function isNote(workspace: Workspace, realPath: string): boolean {
  // Were notes/ itself a link, it could lead to the prompt's own files.
  if (!isInside(join(realPathOf(workspace.workDir), 'notes'), realPath)) return false;

  const { stimulusFile, memoryFiles, skillsDirs, skillsCacheDir } = workspace.config.current();
  const feedsPrompt = [
    ...PROMPT_PATHS,
    stimulusFile,
    memoryFiles?.journalFile,
    ...(memoryFiles?.files ?? []),
    ...skillsDirs,
    skillsCacheDir,
  ].flatMap((path) => (path ? workspace.resolvePath(path) : []));
  return !isUnder(feedsPrompt, realPath);
}

/** Without regard to case, because what does not exist yet has no spelling on the disk. */
function isUnder(paths: string[], realPath: string): boolean {
  return paths.some((path) => isInside(realPathOf(path).toLowerCase(), realPath.toLowerCase()));
}

function refusal(path: string, why: string): JeevesError {
  return new JeevesError('PERMISSION_DENIED', `${path} ${why}, so write_file does not write it.`);
}

function saveLocally(path: string, bytes: Buffer): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    const mode = statSync(path, { throwIfNoEntry: false })?.mode ?? 0o666;
    writeFileAtomic(path, bytes, { mode });
  } catch (error) {
    throw explainStorageError(error, path);
  }
}
