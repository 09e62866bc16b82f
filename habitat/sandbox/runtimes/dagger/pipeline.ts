// A sandbox as a Dagger pipeline. What changes least comes first, so that its layers stay cached.
import { randomBytes } from 'node:crypto';
import type { Client, Container, Service } from '@dagger.io/dagger';
import type { Environment } from '../../../core/base/processes.ts';
import { clip } from '../../../core/base/text.ts';
import { architectureOf, provideBinary } from '../../../machines/binary.ts';
import { aptPackagesOf } from '../../provisioning.ts';
import { checkOutScript } from '../../working-copy.ts';
import {
  DEPENDENCY_PATH,
  PATHS,
  SANDBOX_VARIABLES,
  stepFailed,
  type SandboxSpec,
} from '../runtime.ts';

const BARE_IMAGE = 'node:24';
const PORT = 10_000;

/** A slim image has no git, and the clone needs it. */
const INSTALL_SCRIPT =
  'command -v git >/dev/null || set -- "$@" git ca-certificates; [ $# = 0 ] || ' +
  '{ apt-get update -qq && apt-get install -y -qq --no-install-recommends "$@"; }';

export interface BuildRequest {
  spec: SandboxSpec;
  token: string;
  /** The cache volume that keeps /workspace. */
  volume?: string;
}

export type WorkerMessage = { progress: string } | { address: string } | { failure: string };

type Progress = (text: string) => void;

/** Returns the started tunnel from this machine to the bridge, and the bridge behind it. */
export async function startServices(
  dagger: Client,
  { spec, token, volume }: BuildRequest,
  env: Environment,
  progress: Progress,
): Promise<{ tunnel: Service; bridge: Service }> {
  let container = await buildImage(dagger, spec, env, progress);
  if (volume) container = container.withMountedCache(PATHS.workspace, dagger.cacheVolume(volume));

  // Dagger knows a secret by its name, so each run has names of its own. That also keeps two
  // sandboxes from being merged into one service.
  const run = randomBytes(6).toString('hex');
  for (const [name, value] of Object.entries({ ...spec.secrets, BRIDGE_TOKEN: token })) {
    container = container.withSecretVariable(name, dagger.setSecret(`${name}-${run}`, value));
  }

  progress('Starting the bridge');
  const flags = ['--host', '0.0.0.0', '--port', String(PORT), '--allow', '/opt'];
  if (spec.memoryCap !== 'off') flags.push('--max-memory', String(spec.memoryCap ?? 'half'));
  const bridge = container.withExposedPort(PORT).asService({ args: [PATHS.server, ...flags] });
  return { bridge, tunnel: await dagger.host().tunnel(bridge).start() };
}

async function buildImage(
  dagger: Client,
  { provisioning, skills, source }: SandboxSpec,
  env: Environment,
  progress: Progress,
): Promise<Container> {
  const { baseImage = BARE_IMAGE, setupCommands = [], warmUpCommands = [] } = provisioning;
  // Without noCache, a long session would go on seeing a folder as it first was.
  const upload = (folder: string) => dagger.host().directory(folder, { noCache: true });

  let container = dagger.container().from(baseImage);
  for (const [name, value] of Object.entries(SANDBOX_VARIABLES)) {
    container = container.withEnvVariable(name, value);
  }
  container = container.withEnvVariable('PATH', `${DEPENDENCY_PATH}:\${PATH}`, { expand: true });

  const packages = aptPackagesOf(provisioning);
  progress(clip(`Preparing ${[baseImage, ...packages].join(', ')}`, 90));
  const install = [INSTALL_SCRIPT, 'apt', ...packages];
  container = await step(container, 'Installing the apt packages', install);

  for (const { folder, containerPath } of skills) {
    container = container.withDirectory(containerPath, upload(folder));
  }

  const architecture = architectureOf(await dagger.defaultPlatform());
  const binary = dagger.host().file(await provideBinary(architecture, env, { progress }));
  container = container
    .withFile(PATHS.server, binary, { permissions: 0o755 })
    .withWorkdir(PATHS.workspace);
  if (!source) return step(container, 'Making the workspace', [`mkdir -p ${PATHS.workspace}`]);

  // The script names the commit, so a new commit is a new step, and no cache can hide it.
  progress('Cloning the repository');
  container = container.withDirectory(PATHS.source, upload(source.repository));
  container = await step(container, 'The clone', [checkOutScript(source.commit)]);

  for (const command of setupCommands) {
    progress(`Running ${clip(command, 80)}`);
    container = await step(container, `The setup command "${command}"`, [command]);
  }
  for (const command of warmUpCommands) {
    container = await step(container, 'Warming up', ['sh -c "$0" || true', command]);
  }
  return container.withDirectory(`${PATHS.image}/workspace`, container.directory(PATHS.workspace));
}

/** Dagger is lazy. Each step is forced, so that a failure is reported as that step's. */
async function step(container: Container, title: string, script: string[]): Promise<Container> {
  try {
    return await container.withExec(['sh', '-c', ...script]).sync();
  } catch (error) {
    const isExecError = error instanceof Error && 'exitCode' in error;
    throw isExecError ? stepFailed(title, error as never) : error;
  }
}
