import {
  codeOf,
  JeevesError,
  runProcess,
  type CommandResult,
  type Environment,
} from '../../../habitat/internal.ts';

/** What the system is to keep running. It holds no secret, because others can read it. */
export interface ServicePlan {
  /** `jeeves`, with a suffix for any work dir but the usual one. */
  name: string;
  command: string[];
  variables: Record<string, string>;
  workDir: string;
  home: string;
}

/** systemd or launchd. */
export interface ServiceManager {
  /** The unit or the agent's file, and what goes in it. */
  path: string;
  definition: string;
  /** Where the bot's own output can be read: the pairing link is there. */
  logHint: string;
  /** Starts it now and at every boot or log-in. One that runs already is restarted. */
  start(): Promise<void>;
  stop(): Promise<void>;
  state(): Promise<{ running: boolean; detail: string }>;
  /** What would keep it from working as it does in a terminal, each with its remedy. */
  warnings(): Promise<string[]>;
}

/** Runs one of the system's commands. One that is not installed fails like any other. */
export async function system(env: Environment, words: string[]): Promise<CommandResult> {
  const [program = '', ...args] = words;
  try {
    return await runProcess(program, args, { env, timeoutMs: 45_000 });
  } catch (error) {
    if (codeOf(error) !== 'SPAWN_FAILED') throw error;
    const stderr = `${program} is not installed`;
    return { stdout: '', stderr, exitCode: 127, timedOut: false, truncated: false };
  }
}

export async function systemOrFail(
  env: Environment,
  words: string[],
  remedy: string,
): Promise<void> {
  const { exitCode, stderr } = await system(env, words);
  if (exitCode === 0) return;
  const cause = stderr.trim() || `exit code ${exitCode}`;
  throw new JeevesError('SERVICE_FAILED', `"${words.join(' ')}" failed: ${cause}\n${remedy}`);
}
