import { once } from 'node:events';
import { Worker } from 'node:worker_threads';

const HEAP_LIMIT_MB = 768;

const SCRIPT = `
  const { parentPort, workerData } = process.getBuiltinModule('node:worker_threads');
  import(workerData.library)
    .then((library) => library[workerData.name](...workerData.args))
    .then((result) => parentPort.postMessage(result));
`;

interface LibraryCall {
  /** The library's URL, from `import.meta.resolve`. */
  library: string;
  name: string;
  args: unknown[];
}

/**
 * Calls a library's parser in a thread of its own. A stranger's document can keep a parser busy for
 * minutes: there it holds up no chat, an abort ends it, and its memory is returned afterwards.
 */
export async function parseInThread<T>(call: LibraryCall, signal: AbortSignal): Promise<T> {
  const worker = new Worker(SCRIPT, {
    eval: true,
    workerData: call,
    execArgv: [],
    env: {},
    resourceLimits: { maxOldGenerationSizeMb: HEAP_LIMIT_MB },
    // What a parser prints stays out of Jeeves's own output.
    stdout: true,
    stderr: true,
  });

  try {
    const [result] = await once(worker, 'message', { signal });
    return result as T;
  } finally {
    await worker.terminate();
  }
}
