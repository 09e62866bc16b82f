import { SECOND } from '../../core/base/clock.ts';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { runProcess } from '../../core/base/processes.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { hasDaggerEngine, type SandboxContext } from '../context.ts';
import { probeBubblewrap } from './bubblewrap-jail.ts';
import { BubblewrapRuntime } from './bubblewrap.ts';
import { DaggerRuntime } from './dagger.ts';
import type { Runtime } from './runtime.ts';

/** The runtime that the config names, else the best one here. The host itself is never one. */
export async function chooseRuntime(context: SandboxContext): Promise<Runtime> {
  const { workspace } = context;
  const named = workspace.config.current().bridgeRuntime;
  if (named === 'dagger' || (!named && hasDaggerEngine(workspace))) {
    return new DaggerRuntime(workspace);
  }

  try {
    return new BubblewrapRuntime(context, await probeBubblewrap(workspace.childEnv()));
  } catch (error) {
    if (!named && (await dockerAnswers(workspace))) return new DaggerRuntime(workspace);

    const otherWay = named
      ? 'Or take bridgeRuntime out of config.json.'
      : 'Or start Docker, so that Dagger can host the sandbox.';
    const message = `There is no sandbox to run in. ${messageOf(error)} ${otherWay}`;
    throw new JeevesError('NO_SANDBOX', message);
  }
}

async function dockerAnswers(workspace: Workspace): Promise<boolean> {
  const options = { env: workspace.childEnv(), timeoutMs: 10 * SECOND };
  return runProcess('docker', ['version', '--format', '{{.Server.Version}}'], options).then(
    ({ exitCode }) => exitCode === 0,
    () => false,
  );
}
