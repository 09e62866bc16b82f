// Commits on their way into and out of a sandbox. They travel as bundles, which are only data.
import { readFile, rm } from 'node:fs/promises';
import { JeevesError } from '../core/base/errors.ts';
import { writeFileAtomic } from '../core/base/files.ts';
import { shellQuote } from '../core/base/processes.ts';
import { clipMiddle, formatBytes } from '../core/base/text.ts';
import { narrowBundle, widenBundle, type Host } from '../git/excerpt.ts';
import type { HabitatBridgeClient } from '../machines/bridge-client.ts';
import type { SandboxSpec } from './runtimes/runtime.ts';
import { GIT_FUNCTIONS, LONGEST_SCRIPT_MS } from './working-copy.ts';

const BUNDLE = '.git/jeeves/transfer.bundle';
const LARGEST_BUNDLE = 256 * 1024 * 1024;

/** A sandbox's clone, while its bridge is running. */
export interface WorkingCopy {
  client: HabitatBridgeClient;
  spec: SandboxSpec;
  /** The owner's commit that it has caught up with. */
  commit?: string;
}

/** Returns the id of HEAD, which is that of the owner's commit for as long as nothing has changed. */
export async function commitAll({ client, spec }: WorkingCopy, message: string): Promise<string> {
  const head = await runSteps(client, [
    'git add --all',
    `git diff --cached --quiet || git commit -q --no-gpg-sign -m ${shellQuote(message)}`,
  ]);
  const { commit, cutFrom } = spec.source ?? {};
  return cutFrom && head === commit ? cutFrom.commit : head;
}

export async function exportBundle(
  { client, spec, commit: base }: WorkingCopy,
  hostPath: string,
  host: Host,
): Promise<string> {
  const head = await runSteps(client, [`git bundle create -q ${BUNDLE} ${base}..HEAD`]);
  const { size } = await client.stat(BUNDLE);
  if (size > LARGEST_BUNDLE) {
    const message = `The commits take ${formatBytes(size)}. Take the large files out of them.`;
    throw new JeevesError('FILE_TOO_LARGE', message);
  }
  writeFileAtomic(hostPath, (await client.readBytes(BUNDLE, 0, size)).bytes);
  const cutFrom = spec.source?.cutFrom;
  return cutFrom ? widenBundle(cutFrom, hostPath, host) : head;
}

export async function importBundle(
  { client, spec }: WorkingCopy,
  { bundle, commit }: { bundle: string; commit: string },
  host: Host,
): Promise<void> {
  const { cutFrom, commit: base = '' } = spec.source ?? {};
  if (!cutFrom) return moveTo(client, bundle, commit);

  const target = `${bundle}.excerpt`;
  try {
    const narrowed = await narrowBundle(cutFrom, { bundle, commit, base, target }, host);
    await moveTo(client, target, narrowed);
  } finally {
    await rm(target, { force: true });
  }
}

async function moveTo(client: HabitatBridgeClient, bundle: string, commit: string): Promise<void> {
  await client.writeFile(BUNDLE, await readFile(bundle));
  await runSteps(client, [
    `git bundle unbundle ${BUNDLE}`,
    `git reset -q --hard ${shellQuote(commit)} --`,
    'update_submodules',
  ]);
}

/** Runs shell commands until one fails. Returns the id of HEAD after them. */
async function runSteps(client: HabitatBridgeClient, steps: string[]): Promise<string> {
  const script = [GIT_FUNCTIONS, ...steps, 'git rev-parse HEAD'].join('\n');
  const { exitCode, stdout, stderr } = await client.execute(script, { timeout: LONGEST_SCRIPT_MS });
  if (exitCode === 0) return stdout.trim().split('\n').at(-1) ?? '';
  throw new JeevesError(
    'GIT_FAILED',
    `Git failed in the sandbox: ${clipMiddle(stderr.trim(), 1000)}`,
  );
}
