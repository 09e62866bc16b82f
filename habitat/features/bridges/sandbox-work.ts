// What the sandbox and bridge tools do. It loads when one of them is first called.
import { isUtf8 } from 'node:buffer';
import type { CallContext } from '../../core/agent/tool.ts';
import { formatDuration, MINUTE } from '../../core/base/clock.ts';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import { MASK } from '../../core/base/masking.ts';
import { withSecretsKept } from '../../core/base/masking/restoring.ts';
import { isInside } from '../../core/base/paths.ts';
import { withoutCutLines, type CommandResult } from '../../core/base/processes.ts';
import { formatBytes, stripColours } from '../../core/base/text.ts';
import { waitingOf } from '../../sandbox/context.ts';
import { RemoteSource } from '../../machines/remote-source.ts';
import { PATHS } from '../../sandbox/runtimes/runtime.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { fileMask } from '../../machines/file-mask.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { shellQuote } from '../../git/run.ts';
import { readPage, statFile, type PageOptions } from '../../machines/pages.ts';

const COMMAND_TIMEOUT_MS = 2 * MINUTE;
const OUTPUT_BYTES = 200_000;
const LARGEST_EDIT = 8 * 1024 * 1024;
const MOST_ENTRIES = 1000;

interface CommandInput {
  command: string;
  timeout?: number;
  cwd?: string;
  network?: boolean;
}

export interface CommandOutcome {
  stdout: string;
  stderr: string;
  exitCode: number;
  timedOut?: true;
  note?: string;
}

function outcomeOf(result: CommandResult, timeoutMs: number): CommandOutcome {
  const limit = timeoutMs < 1000 ? `${timeoutMs} ms` : formatDuration(timeoutMs);
  return {
    stdout: stripColours(withoutCutLines(result.stdout)),
    stderr: stripColours(withoutCutLines(result.stderr)),
    exitCode: result.exitCode,
    ...(result.timedOut && { timedOut: true, note: `It was stopped after ${limit}.` }),
  };
}

export async function runInSandbox(
  sandbox: Sandbox,
  input: CommandInput,
  call: CallContext,
): Promise<CommandOutcome> {
  const { command, cwd, network, timeout: timeoutMs = COMMAND_TIMEOUT_MS } = input;
  const limits = { timeoutMs, maxOutputBytes: OUTPUT_BYTES };
  const result = await sandbox.run(command, { ...limits, ...waitingOf(call), cwd, network });
  return { ...outcomeOf(result, timeoutMs), ...warningOf(sandbox) };
}

/** Runs a command where the project lives. The caller sees to its approval. */
export async function runInSource(
  source: FileSource,
  { command, cwd, timeout: timeoutMs = COMMAND_TIMEOUT_MS }: CommandInput,
  { signal }: { signal: AbortSignal },
): Promise<CommandOutcome> {
  const script = cwd ? `cd -- ${shellQuote(cwd)} || exit\n${command}` : command;
  try {
    const result = await source.run(script, { timeoutMs, maxOutputBytes: OUTPUT_BYTES, signal });
    return outcomeOf(result, timeoutMs);
  } catch (error) {
    if (codeOf(error) !== 'BRIDGE_UNREACHABLE') throw error;
    const message = `${messageOf(error)} If the link broke on the way, the command may have run.`;
    throw new JeevesError('BRIDGE_UNREACHABLE', message);
  }
}

export function readInSandbox(
  sandbox: Sandbox,
  input: { path: string } & PageOptions,
  call: CallContext,
): Promise<object> {
  return withFiles(sandbox, input.path, call, (files) =>
    readPage(files, input.path, {
      ...input,
      signal: call.signal,
      mask: fileMask(sandbox.masker, input.path),
    }),
  );
}

export function listInSandbox(sandbox: Sandbox, path: string, call: CallContext): Promise<object> {
  return withFiles(sandbox, path, call, (files) => listEntries(files, path));
}

export async function listEntries(files: FileSource, path: string): Promise<object> {
  const all = await files.list(path);
  const entries = all
    .slice(0, MOST_ENTRIES)
    .map(({ name, isDirectory }) => ({ name, type: isDirectory ? 'directory' : 'file' }));
  return { entries, ...(all.length > MOST_ENTRIES && { leftOut: all.length - MOST_ENTRIES }) };
}

export function writeInSandbox(
  sandbox: Sandbox,
  { path, content }: { path: string; content: string },
  call: CallContext,
): Promise<object> {
  return withFiles(sandbox, path, call, async (files) => {
    await requireEditable(files, path);
    const isThere = content.includes(MASK) && (await files.stat(path));
    const before = isThere ? await readEditable(files, path) : '';
    await files.write(path, withSecretsKept(sandbox.masker, before, content));
    return { written: true };
  });
}

export function editInSandbox(
  sandbox: Sandbox,
  { path, oldText, newText }: { path: string; oldText: string; newText: string },
  call: CallContext,
): Promise<object> {
  return withFiles(sandbox, path, call, async (files) => {
    await requireEditable(files, path);
    const text = await readEditable(files, path);

    // A model reads every line end as \n, and the file keeps its own.
    const isCrlf = text.includes('\r\n') && !/(?<!\r)\n/.test(text);
    const inStyle = (part: string): string => (isCrlf ? part.replace(/\r?\n/g, '\r\n') : part);

    // Text that holds a mask is looked for in the file as the model saw it.
    const { masker } = sandbox;
    const wanted = inStyle(oldText);
    const views = wanted.includes(MASK) ? [masker.text(text), masker.output(text)] : [];
    const parts = (views.find((view) => view.includes(wanted)) ?? text).split(wanted);
    if (parts.length !== 2) {
      const remedy =
        parts.length > 2 ? 'Include more of what is around it.' : 'Read the file again.';
      const message = `oldText occurs ${parts.length - 1} times in ${path}. ${remedy}`;
      throw new JeevesError('INVALID_INPUT', message);
    }
    await files.write(path, withSecretsKept(masker, text, parts.join(inStyle(newText))));
    return { edited: true };
  });
}

async function readEditable(files: RemoteSource, path: string): Promise<string> {
  const { size } = await statFile(files, path);
  const bytes = size <= LARGEST_EDIT ? await files.read(path, 0, size) : undefined;
  if (bytes && isUtf8(bytes)) return bytes.toString();
  const message = `${path} is not UTF-8 text of up to ${formatBytes(LARGEST_EDIT)}. Use run_bash.`;
  throw new JeevesError('INVALID_INPUT', message);
}

/**
 * Jeeves runs git in a sandbox unasked, and on Dagger that has the network. So a write, which is
 * free, must not reach git's own files or the programs under /opt.
 */
async function requireEditable(files: RemoteSource, path: string): Promise<void> {
  const real = await files.locate(path);
  if (isInside(PATHS.workspace, real) && !real.toLowerCase().split('/').includes('.git')) return;
  const message = `${path} is not one of the project's files. Use run_bash to change it.`;
  throw new JeevesError('PERMISSION_DENIED', message);
}

function withFiles(
  sandbox: Sandbox,
  path: string,
  call: CallContext,
  work: (files: RemoteSource) => Promise<object>,
): Promise<object> {
  const root = /^\/opt(\/|$)/.test(path) ? '/opt' : PATHS.workspace;
  return sandbox.use(async (client) => {
    const result = await work(new RemoteSource(client, root));
    return { where: 'sandbox', path, ...result, ...warningOf(sandbox) };
  }, waitingOf(call));
}

function warningOf({ warning }: Sandbox): { warning?: string } {
  return warning ? { warning } : {};
}
