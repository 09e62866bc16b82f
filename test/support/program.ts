import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { PACKAGE_ROOT } from '../../habitat/core/base/paths.ts';
import { setUp } from '../../scripts/set-up.ts';
import { temporaryFolder } from './folders.ts';
import { GIT_ENV } from './git.ts';

type Variables = Record<string, string | undefined>;

interface ProgramOptions {
  bin?: 'jeeves' | 'habitat';
  /** Added to a bare environment. Give each service that the test uses its stand-in's URL. */
  env?: Variables;
  /** Written under the home folder, such as `.jeeves/config.json`. */
  files?: Record<string, string | Uint8Array>;
}

interface RunOptions {
  env?: Variables;
  cwd?: string;
}

let built: Promise<void> | undefined;

/** The real built program, with a home of its own and none of the developer's settings or keys. */
export async function createProgram({ bin = 'jeeves', env, files }: ProgramOptions = {}) {
  await (built ??= setUp());

  const home = temporaryFolder(files);
  const workDir = join(home, bin === 'jeeves' ? '.jeeves' : 'habitats');
  const file = join(PACKAGE_ROOT, 'scripts/bin', `${bin}.js`);
  const variables: Variables = {
    ...GIT_ENV,
    HOME: home,
    TZ: 'UTC',
    JEEVES_ENV_FILE: '',
    HABITAT_ENV_FILE: '',
    ...env,
  };

  const start = (args: string[], options: RunOptions = {}) =>
    startProcess(process.execPath, [file, ...args], {
      cwd: options.cwd ?? home,
      env: { ...variables, ...options.env },
    });

  const run = (args: string[], options: RunOptions & { input?: string } = {}) => {
    const running = start(args, options);
    running.endInput(options.input);
    return running.exited;
  };

  return { home, workDir, sessionsDir: `${workDir}-sessions`, file, env: variables, start, run };
}

/** A process that a test can watch and talk to. It is killed when the test ends. */
export function startProcess(program: string, args: string[], options: RunOptions) {
  const child = spawn(program, args, options);
  const seen = { stdout: '', stderr: '', both: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      seen[name] += text;
      seen.both += text;
      child.emit('output');
    });
  }
  // A program is free to exit without reading its input.
  child.stdin.on('error', () => {});

  const exited = once(child, 'close').then(([exitCode, signal]) => ({
    stdout: seen.stdout,
    stderr: seen.stderr,
    exitCode: exitCode as number | null,
    signal: signal as NodeJS.Signals | null,
  }));
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => {
    await stop('SIGKILL');
  });

  /** Waits until stdout or stderr has shown the pattern. Fails if the process ends first. */
  async function waitFor(pattern: RegExp) {
    for (let ended = false; ;) {
      const match = pattern.exec(seen.both);
      if (match) return match;
      if (ended) throw new Error(`The program ended without printing ${pattern}:\n${seen.both}`);
      ended = await Promise.race([
        once(child, 'output').then(() => false),
        exited.then(() => true),
      ]);
    }
  }

  return {
    pid: child.pid as number,
    exited,
    stop,
    waitFor,
    output: () => seen.both,
    write: (text: string) => void child.stdin.write(text),
    endInput: (text?: string) => void child.stdin.end(text),
  };
}
