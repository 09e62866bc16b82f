// The bridge server's binary. The package ships it, and a checkout builds it on first use.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '../core/base/clock.ts';
import { JeevesError } from '../core/base/errors.ts';
import { PACKAGE_ROOT } from '../core/base/paths.ts';
import { runProcess, type Environment } from '../core/base/processes.ts';
import { clipMiddle } from '../core/base/text.ts';

export const ARCHITECTURES = ['amd64', 'arm64'] as const;
export type Architecture = (typeof ARCHITECTURES)[number];

export const GO_SOURCE: string = join(PACKAGE_ROOT, 'bridge-go');

/** Takes Node's name for an architecture, Go's, or a platform such as `linux/arm64/v8`. */
export function architectureOf(name: string): Architecture {
  if (/\b(x64|amd64)\b/.test(name)) return 'amd64';
  if (/\barm64\b/.test(name)) return 'arm64';
  throw new JeevesError('NO_SANDBOX', `The bridge runs on amd64 and arm64, not on ${name}.`);
}

export function binaryPath(architecture: Architecture): string {
  return join(PACKAGE_ROOT, 'dist/bridge', `bridge-server-linux-${architecture}`);
}

export function needsBuild(architecture: Architecture): boolean {
  if (!existsSync(GO_SOURCE)) return false;

  const builtAt = statSync(binaryPath(architecture), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return readdirSync(GO_SOURCE)
    .filter((name) => !name.endsWith('_test.go'))
    .some((name) => statSync(join(GO_SOURCE, name)).mtimeMs > builtAt);
}

export async function provideBinary(
  architecture: Architecture,
  env: Environment,
  { signal, progress }: { signal?: AbortSignal; progress?: (text: string) => void } = {},
): Promise<string> {
  if (needsBuild(architecture)) {
    progress?.('Building the bridge server, this once');
    const args = [join(PACKAGE_ROOT, 'scripts/build-bridge.ts'), architecture];
    const options = { env, signal, timeoutMs: 20 * MINUTE };
    const { exitCode, stderr } = await runProcess(process.execPath, args, options);
    if (exitCode !== 0) {
      const message = `The bridge server could not be built:\n${clipMiddle(stderr.trim(), 1500)}`;
      throw new JeevesError('BRIDGE_START_FAILED', message);
    }
  }

  const path = binaryPath(architecture);
  if (existsSync(path)) return path;
  throw new JeevesError('BRIDGE_START_FAILED', `${path} is missing. Install Jeeves again.`);
}
