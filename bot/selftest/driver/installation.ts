import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { clipMiddle, PACKAGE_ROOT, type Environment } from '../../../habitat/internal.ts';
import { listCliCommands } from '../../cli/program.ts';
import { writeFiles, type Files } from '../fixture.ts';
import { readManifest } from '../manifest.ts';
import type { Harness } from './harness.ts';
import { startProcess, type Exit, type Running, type StartOptions } from './running.ts';

export interface HomeOptions {
  /** config.json. Without it, the work dir does not exist yet. */
  config?: object;
  /** Written under the work dir. */
  files?: Files;
  /** Added to the harness's environment. */
  env?: Environment;
  bin?: 'jeeves' | 'habitat';
  /** The package to run. Default: the one that is running. */
  root?: string;
}

interface RunOptions extends StartOptions {
  input?: string;
}

/** The installed program in a home of its own, driven as its owner would: by its bin alone. */
export class Installation {
  readonly home: string;
  readonly workDir: string;
  readonly sessionsDir: string;
  readonly env: Environment;
  /** The bin's script. */
  readonly file: string;

  readonly #harness: Harness;

  constructor(harness: Harness, options: HomeOptions = {}) {
    const { bin = 'jeeves', root = PACKAGE_ROOT, config, files = {} } = options;
    this.#harness = harness;
    this.file = join(root, readManifest(root).bin[bin] ?? '');
    this.home = mkdtempSync(join(harness.folder, 'h'));
    this.workDir = join(this.home, bin === 'jeeves' ? '.jeeves' : 'habitats');
    this.sessionsDir = `${this.workDir}-sessions`;
    // It finds only the apps that a check has started, and so probes no port of the owner's.
    this.env = { ...harness.env, HOME: this.home, JEEVES_APPS_UNDER: this.home, ...options.env };

    if (config) this.write({ 'config.json': JSON.stringify(config, null, 2) });
    this.write(files);
  }

  /** Starts a command and leaves it running, until the harness ends at the latest. */
  start(args: string[], options?: StartOptions): Running {
    this.#cover(args);
    return this.node([this.file, ...args], options);
  }

  /** Runs a command to its end, whatever its exit code. */
  try(args: string[], options: RunOptions = {}): Promise<Exit> {
    return this.start(args, options).endInput(options.input);
  }

  /** Runs a command that has to succeed, and gives its stdout. */
  async run(args: string[], options: RunOptions = {}): Promise<string> {
    const { stdout, stderr, exitCode } = await this.try(args, options);
    if (exitCode === 0) return stdout;
    const output = clipMiddle(stdout + stderr, 1500);
    throw new Error(`"jeeves ${args.join(' ')}" ended with exit code ${exitCode}:\n${output}`);
  }

  async json<T = unknown>(args: string[]): Promise<T> {
    return JSON.parse(await this.run(args)) as T;
  }

  /** Calls a tool as the owner. It has to succeed. */
  async tool<T = Record<string, unknown>>(name: string, input: object = {}): Promise<T> {
    const result = await this.json<T>(['tool', name, JSON.stringify(input)]);
    this.#harness.cover?.('tool', name);
    return result;
  }

  /** One turn or one slash command. */
  async ask(text: string, ...flags: string[]): Promise<string> {
    const answer = await this.run(['ask', text, ...flags]);
    coverSlashCommand(this.#harness, text);
    return answer;
  }

  /** Another Node program, in the same home and environment. */
  node(args: string[], { cwd = this.home, env, detached }: StartOptions = {}): Running {
    const options = { cwd, env: { ...this.env, ...env }, detached };
    const running = startProcess(process.execPath, args, options);
    this.#harness.onEnd(() => running.stop());
    return running;
  }

  /** Paths are relative to the work dir. */
  write(files: Files): void {
    writeFiles(this.workDir, files);
  }

  read(path: string): string {
    return readFileSync(join(this.workDir, path), 'utf8');
  }

  #cover(args: string[]): void {
    if (args.includes('--help')) return;

    const typed = `${args.join(' ')} `;
    const isTyped = (name: string): boolean => (name ? typed.startsWith(`${name} `) : !args[0]);
    const command = listCliCommands().find(({ name }) => isTyped(name));
    if (command) this.#harness.cover?.('CLI command', `jeeves ${command.name}`.trim());
  }
}

export function coverSlashCommand(harness: Harness, text: string): void {
  const [name] = /^\/[\w-]+/.exec(text) ?? [];
  if (name) harness.cover?.('slash command', name);
}
