// The process that holds one Dagger session. It builds what its parent asks for, and keeps the
// bridge up until the parent disconnects or dies.
import { once } from 'node:events';
import { connect } from '@dagger.io/dagger';
import { SECOND, systemClock, unlessAborted } from '../../../core/base/clock.ts';
import { JeevesError, messageOf } from '../../../core/base/errors.ts';
import { clip } from '../../../core/base/text.ts';
import { startServices, type BuildRequest, type WorkerMessage } from './pipeline.ts';

const released = new AbortController();
process.once('disconnect', () => released.abort());

function send(message: WorkerMessage): Promise<void> {
  return new Promise((resolve) => process.send?.(message, undefined, {}, () => resolve()));
}

async function hold(request: BuildRequest): Promise<void> {
  const progress = (text: string): void => void send({ progress: text });
  progress('Connecting to Dagger');

  await connect(
    async (dagger) => {
      const starting = startServices(dagger, request, process.env, progress);
      const { tunnel, bridge } = await unlessAborted(starting, released.signal);
      await send({ address: (await tunnel.endpoint()).replace(/^0\.0\.0\.0/, '127.0.0.1') });
      if (!released.signal.aborted) await once(released.signal, 'abort');

      // A session that Jeeves did not open outlasts this process, and would keep both running.
      await tunnel.stop({ kill: true });
      await bridge.stop({ kill: true });
    },
    { LogOutput: process.stderr },
  );
}

/** The SDK wraps errors, and its own messages quote whole requests, secrets included. */
function explain(error: unknown): string {
  if (error instanceof JeevesError) return error.message;
  const cause = error instanceof Error ? error.cause : undefined;
  if (cause instanceof Error) return explain(cause);

  const said = clip(messageOf(error).split(': {"response"')[0] ?? '', 500);
  return `Dagger failed: ${said}. Check that its engine is running and can be reached.`;
}

// The parent may have gone while the SDK was loading.
if (!process.connected) process.exit();
// Once it is released, it does not wait long for the engine to stop the services.
process.once('disconnect', () => systemClock.after(15 * SECOND, () => process.exit()));

const [request] = await once(process, 'message');
await hold(request as BuildRequest).catch((error: unknown) => send({ failure: explain(error) }));
process.exit();
