import { join } from 'node:path';
import * as z from 'zod';
import { defineTool, type CallContext, type ToolDefinition } from '../../core/agent/tool.ts';
import { decodeText, encodeOver, isBinary } from '../../core/base/decoding.ts';
import { unifiedDiff } from '../../core/base/diff.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { findLoneKeyLines } from '../../core/base/masking/private-keys.ts';
import { withSecretsKept } from '../../core/base/masking/restoring.ts';
import { hide } from '../../core/base/masking/spans.ts';
import { isInside, realPathOf } from '../../core/base/paths.ts';
import { formatBytes } from '../../core/base/text.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { locate, target, type FileToolsContext, type Place } from './places.ts';

const writeInput = z.object({ ...target, content: z.string() });

interface Write extends Place {
  verb: 'Create' | 'Change' | 'Replace the binary file';
  /** The text that the file holds now. */
  before: string;
  /** The new text, with the secrets put back that the model saw masked. */
  content: string;
  /** The new text as it is saved, with the file's own BOM and line ends. */
  bytes: Buffer;
}

const LARGEST_FILE = 1024 * 1024;
/** These feed the prompt, and any of them may be a link into notes/. */
const PROMPT_PATHS = ['STIMULUS.md', 'AGENT.md', 'MEMORY.md', 'memory', 'prompts', 'skills'];

export function writeFileTool(context: FileToolsContext): ToolDefinition {
  return defineTool({
    name: 'write_file',
    description: 'Write a whole file. Free under notes/; elsewhere the owner approves the diff.',
    input: writeInput,
    repeatable: false,
    activity: ({ path }) => `Writing ${path}`,

    async gate(input, call) {
      const write = await planWrite(context, input, call);
      const { source, path, realPath, project } = write;
      if (!project && isNote(context.workspace, realPath)) return undefined;
      const forbidden = project && (await context.machines.of(project).refusalOf({}));
      if (forbidden) throw forbidden;

      // Behind a bridge `path` may still be a link, so the owner is shown where it leads.
      const file = source.localPathOf(path) ? path : realPath;
      const summary = `${write.verb} ${file} in ${project?.id ?? 'the work dir'}`;
      const diff = await unifiedDiff(write.before, write.content.replaceAll('\r\n', '\n'));
      // The lines around a change may be a private key's, without the marker that would show it.
      const detail = diff.replace(/^[ -].*/gm, (line) => hide(line, findLoneKeyLines(line)));
      return { summary: summary.replace(/\p{Cc}/gu, ' '), detail, language: 'diff' };
    },

    async run(input, call) {
      const { source, path, bytes } = await planWrite(context, input, call);
      await source.write(path, bytes);
      return { path: input.path, written: true };
    },
  });
}

/** Throws for whatever nobody may write with this tool. */
async function planWrite(
  context: FileToolsContext,
  input: z.infer<typeof writeInput>,
  call: CallContext,
): Promise<Write> {
  const place = await locate(context, input, call);
  const { source, path, realPath } = place;

  // A Mac's disk ignores case and invisible characters in a name.
  const parts = `${input.path}/${realPath}`.replace(/\p{Cf}/gu, '').toLowerCase();
  if (parts.split('/').includes('.git')) throw refusal(input.path, "is git's own");
  if (source.localPathOf(path)) refuseOwnFiles(context.workspace, realPath, input.path);

  const info = await source.stat(path);
  if (info?.isDirectory) {
    throw new JeevesError('NOT_A_FILE', `${input.path} is a folder. Name a file in it.`);
  }
  if (Math.max(info?.size ?? 0, Buffer.byteLength(input.content)) > LARGEST_FILE) {
    const message = `write_file handles files of up to ${formatBytes(LARGEST_FILE)}.`;
    throw new JeevesError('FILE_TOO_LARGE', message);
  }

  const saved = info && (await source.read(path, 0, info.size));
  const isText = saved && !isBinary(saved);
  const before = isText ? decodeText(saved) : '';
  const content = withSecretsKept(context.workspace.masker, before, input.content);

  const verb = isText ? 'Change' : saved ? 'Replace the binary file' : 'Create';
  return { ...place, verb, before, content, bytes: encodeOver(saved, content, input.path) };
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
