// Work on the files of a stopped sandbox.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { holdingLock } from '../core/base/locks.ts';
import { clientOf } from '../machines/bridge-client.ts';
import type { SandboxContext } from './context.ts';
import { stepFailed, type RunningBridge, type Runtime } from './runtimes/runtime.ts';
import { LONGEST_SCRIPT_MS, SHED_SCRIPT } from './working-copy.ts';

/** This file is in a sandbox's folder from when it has shed its dependencies until it next starts. */
const SHED_MARK = 'shed';

/** A bridge without the checkout and the provisioning, either of which may be gone or broken. */
export function startBare(
  context: SandboxContext,
  runtime: Runtime,
  folder: string,
): Promise<RunningBridge> {
  const bare = { provisioning: {}, imageKey: '', skills: [], secrets: {}, persistent: true };
  const spec = {
    ...bare,
    folder,
    sharedFolder: dirname(dirname(folder)),
    network: 'none' as const,
  };
  return runtime.start(context, spec, { log: () => {} });
}

/** `isUnused` is asked under the lock that a start takes, since another process may want the sandbox. */
export async function shedDependencies(
  context: SandboxContext,
  folder: string,
  chooseRuntime: () => Promise<Runtime>,
  isUnused: () => boolean,
): Promise<void> {
  if (!existsSync(folder) || existsSync(join(folder, SHED_MARK))) return;
  const runtime = await chooseRuntime();
  if (!existsSync(join(folder, runtime.mark))) return;

  await holdingLock(join(folder, 'lock'), undefined, async () => {
    if (!isUnused()) return;
    const bridge = await startBare(context, runtime, folder);
    const result = await clientOf(bridge)
      .execute(SHED_SCRIPT, { timeout: LONGEST_SCRIPT_MS })
      .finally(() => bridge.stop());
    // A clone that git cannot clean would fail the same way each time.
    writeFileSync(join(folder, SHED_MARK), '');
    if (result.exitCode !== 0) throw stepFailed('Clearing the dependencies', result, 'It said:');
  });
}

export function forgetShedding(folder: string): void {
  rmSync(join(folder, SHED_MARK), { force: true });
}
