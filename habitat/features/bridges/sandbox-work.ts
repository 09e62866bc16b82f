// What the sandbox and bridge tools do.
import type { CallContext } from '../../core/agent/tool.ts';
import { decode, decodeText, encodeOver, isBinary } from '../../core/base/decoding.ts';
import { JeevesError } from '../../core/base/errors.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { MASK } from '../../core/base/masking.ts';
import { withSecretsKept } from '../../core/base/masking/restoring.ts';
import { isInside } from '../../core/base/paths.ts';
import { formatBytes } from '../../core/base/text.ts';
import {
  COMMAND_TIMEOUT_MS,
  outcomeOf,
  OUTPUT_BYTES,
  type CommandInput,
  type CommandOutcome,
} from '../../machines/commands.ts';
import { fileMask } from '../../machines/file-mask.ts';
import { readPage, statFile, type PageOptions } from '../../machines/pages.ts';
import { RemoteSource } from '../../machines/remote-source.ts';
import { waitingOf } from '../../sandbox/context.ts';
import { PATHS } from '../../sandbox/runtimes/runtime.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';

const LARGEST_EDIT = 8 * 1024 * 1024;
const MOST_ENTRIES = 1000;

export async function runInSandbox(
  sandbox: Sandbox,
  input: CommandInput & { network?: boolean },
  call: CallContext,
): Promise<CommandOutcome> {
  const { command, cwd, network, timeout: timeoutMs = COMMAND_TIMEOUT_MS } = input;
  const limits = { timeoutMs, maxOutputBytes: OUTPUT_BYTES };
  const result = await sandbox.run(command, { ...limits, ...waitingOf(call), cwd, network });
  return { ...outcomeOf(result, timeoutMs), ...warningOf(sandbox) };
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
    const saved = (await files.stat(path)) && (await readEditable(files, path));
    const before = saved && !isBinary(saved) ? decodeText(saved) : '';
    const text = withSecretsKept(sandbox.masker, before, content);
    await files.write(path, encodeOver(saved, text, path));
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
    const saved = await readEditable(files, path);
    if (isBinary(saved))
      throw new JeevesError('INVALID_INPUT', `${path} is not text. Use run_bash.`);
    const text = decode(saved);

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
    const edited = withSecretsKept(masker, text, parts.join(inStyle(newText)));
    await files.write(path, encodeOver(saved, edited, path));
    return { edited: true };
  });
}

async function readEditable(files: RemoteSource, path: string): Promise<Buffer> {
  const { size } = await statFile(files, path);
  if (size <= LARGEST_EDIT) return files.read(path, 0, size);
  const message = `${path} is larger than ${formatBytes(LARGEST_EDIT)}. Use run_bash.`;
  throw new JeevesError('INVALID_INPUT', message);
}

/**
 * Jeeves runs git in a sandbox unasked, and on Dagger that has the network. So a write, which needs
 * no approval, must not reach git's own files or the programs under /opt.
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
