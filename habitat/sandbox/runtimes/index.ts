import { JeevesError, messageOf } from '../../core/base/errors.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { bubblewrap } from './bubblewrap/index.ts';
import { dagger } from './dagger/index.ts';
import type { Runtime } from './runtime.ts';

/** Every runtime, in the order in which they are tried. The host itself is never one. */
export const RUNTIMES: Runtime[] = [bubblewrap, dagger];

/** The runtime that the owner asks for, and else the first one that works here. */
export async function chooseRuntime(workspace: Workspace): Promise<Runtime> {
  const named = workspace.config.current().bridgeRuntime;
  const wanted = RUNTIMES.find((one) => (named ? one.name === named : one.isSetUp?.(workspace)));

  const remedies: string[] = [];
  for (const runtime of wanted ? [wanted] : RUNTIMES) {
    try {
      await runtime.check(workspace);
      return runtime;
    } catch (error) {
      remedies.push(messageOf(error));
    }
  }

  if (named) remedies.push('Take bridgeRuntime out of config.json.');
  const [first, ...others] = remedies;
  const otherWays = others.map((text) => `Or ${text.charAt(0).toLowerCase()}${text.slice(1)}`);
  const message = ['There is no sandbox to run in.', first, ...otherWays].join(' ');
  throw new JeevesError('NO_SANDBOX', message);
}
