// What this machine has. A check that needs what is missing is unavailable, never passed.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  architectureOf,
  binaryPath,
  needsBuild,
  PACKAGE_ROOT,
  runProcess,
} from '../../habitat/internal.ts';
import type { Surface } from './results.ts';
import { Unavailable, type Suite } from './suite.ts';

/** A checkout builds some parts on demand, which a package has to have. */
export const IS_CHECKOUT = existsSync(join(PACKAGE_ROOT, 'bridge-go'));

/** Gives the first line of the program's version. */
export async function requireProgram(
  { env }: Suite,
  program: string,
  remedy: string,
): Promise<string> {
  const result = await runProcess(program, ['--version'], { env }).catch(() => {});
  if (result?.exitCode !== 0) throw new Unavailable(`${program} is not installed.`, remedy);
  return result.stdout.split('\n')[0] ?? '';
}

/** Gives the server's path. Building it here could download Go, so that is left to the owner. */
export function requireBridgeServer(covers?: Surface): string {
  if (process.platform !== 'linux') {
    throw new Unavailable('The bridge server runs on Linux.', 'Run the self-test there.', covers);
  }

  const architecture = architectureOf(process.arch);
  if (needsBuild(architecture)) {
    const reason = 'The bridge server has not been built from the present source.';
    throw new Unavailable(reason, 'Run `npm test` once, which builds it.', covers);
  }
  return binaryPath(architecture);
}

/** The trial is not Jeeves's own probe, so that a fault in that one fails and is not excused. */
export async function requireSandbox({ env }: Suite, covers?: Surface): Promise<void> {
  requireBridgeServer(covers);

  const trial = ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', 'true'];
  const result = await runProcess('bwrap', trial, { env }).catch(() => {});
  if (result?.exitCode === 0) return;
  throw new Unavailable(
    result ? `bubblewrap cannot run here: ${result.stderr.trim()}` : 'bubblewrap is not installed.',
    'Install bubblewrap, and let it create user namespaces.',
    covers,
  );
}
