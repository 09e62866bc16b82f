import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { MINUTE, unlessAborted } from '../../base/clock.ts';
import { JeevesError } from '../../base/errors.ts';
import { makePrivateFolder, writeFileAtomic } from '../../base/files.ts';
import { PACKAGE_ROOT } from '../../base/paths.ts';
import { killGroup, runProcess, type CommandResult } from '../../base/processes.ts';
import { clip } from '../../base/text.ts';
import { architectureOf, provideBinary } from '../binary.ts';
import type { BridgeContext } from '../context.ts';
import { buildOnce, keyOf, removeAtTheLatestOnExit } from '../folders.ts';
import { checkOutScript } from '../working-copy.ts';
import { APT_MOUNTS, APT_SCRIPT, explainAptFailure, requireApt } from './apt-layer.ts';
import {
  buildJail,
  ETC_FILES,
  HOME,
  tmpfs,
  type Bubblewrap,
  type Jail,
} from './bubblewrap-jail.ts';
import {
  aptPackagesOf,
  PATHS,
  stepFailed,
  type Report,
  type RunningBridge,
  type Runtime,
  type SandboxSpec,
} from './runtime.ts';

const LONGEST_STEP_MS = 30 * MINUTE;
const LIMITS = ['--max-processes', '4096', '--max-file-bytes', String(4 * 1024 ** 3)];
/** The kernel takes about 100 bytes for a socket's whole path. */
const LONGEST_SOCKET_FOLDER = 60;

/** Sandboxes made of Linux namespaces, over the host's own system folders. */
export class BubblewrapRuntime implements Runtime {
  readonly name = 'bubblewrap';
  readonly isolatesNetwork = true;
  readonly #context: BridgeContext;
  readonly #bubblewrap: Bubblewrap;

  constructor(context: BridgeContext, bubblewrap: Bubblewrap) {
    this.#context = context;
    this.#bubblewrap = bubblewrap;
  }

  async start(spec: SandboxSpec, report: Report): Promise<RunningBridge> {
    const env = this.#context.workspace.childEnv();
    const binary = await provideBinary(architectureOf(process.arch), env, report);
    const aptLayer = await this.#provideAptLayer(spec, report);
    const image = await this.#provideImage(spec, aptLayer, report);

    const jail = this.#projectJail(spec, spec.folder, { aptLayer, network: spec.network });
    jail.args.push('--ro-bind', binary, PATHS.server);
    if (image) jail.args.push('--ro-bind', image, PATHS.image);
    jail.env = { ...jail.env, ...spec.secrets };

    const { baseImage } = spec.provisioning;
    const notes = [
      baseImage && `baseImage ${baseImage} is ignored: bubblewrap uses this machine's programs.`,
      aptLayer && 'apt packages are only unpacked and linked: none of their services runs.',
    ];
    return {
      ...(await this.#serve(jail, report)),
      notes: notes.filter((note) => !!note) as string[],
    };
  }

  async #provideAptLayer(spec: SandboxSpec, report: Report): Promise<string | undefined> {
    const packages = aptPackagesOf(spec.provisioning);
    if (packages.length === 0) return undefined;

    const layer = join(spec.sharedFolder, 'apt', keyOf(packages));
    await buildOnce(layer, report.signal, async (draft) => {
      requireApt(packages);
      report.progress?.(`Fetching ${clip(packages.join(', '), 80)}`);
      const jail = this.#systemJail(spec, { network: true });
      jail.args.push(...APT_MOUNTS, '--bind', draft, '/layer');
      const result = await this.#run(jail, [APT_SCRIPT, 'apt', ...packages], report);
      if (result.exitCode !== 0) throw explainAptFailure(result);
    });
    return layer;
  }

  async #provideImage(
    spec: SandboxSpec,
    aptLayer: string | undefined,
    report: Report,
  ): Promise<string | undefined> {
    const { source, provisioning } = spec;
    if (!source) return undefined;

    const image = join(spec.sharedFolder, 'images', spec.imageKey);
    await buildOnce(image, report.signal, async (draft) => {
      const jail = this.#projectJail(spec, draft, { aptLayer, network: true });
      report.progress?.('Cloning the repository');
      const cloned = await this.#run(jail, [checkOutScript(source.commit)], report);
      if (cloned.exitCode !== 0) throw stepFailed('The clone', cloned, 'Git said:');

      for (const command of provisioning.setupCommands ?? []) {
        report.progress?.(`Running ${clip(command, 80)}`);
        const result = await this.#run(jail, [command], report);
        if (result.exitCode !== 0) throw stepFailed(`The setup command "${command}"`, result);
      }
    });
    return image;
  }

  #systemJail(spec: SandboxSpec, options: { aptLayer?: string; network: boolean }): Jail {
    const { workspace, projects } = this.#context;
    const etc = join(dirname(spec.sharedFolder), '.etc');
    for (const [name, text] of Object.entries(ETC_FILES)) {
      if (!existsSync(join(etc, name))) writeFileAtomic(join(etc, name), text, { flush: false });
    }

    const checkouts = projects.list().flatMap((entry) => (entry.remote ? [] : entry.projectPath));
    const toolchains = workspace.config.current().sandboxToolchains ?? [];
    return buildJail(this.#bubblewrap, {
      ...options,
      etc,
      hostEnv: workspace.childEnv(),
      home: workspace.home,
      toolchains: toolchains.map((folder) => workspace.resolvePath(folder)),
      hidden: [
        workspace.workDir,
        workspace.sessionsDir,
        workspace.home,
        PACKAGE_ROOT,
        ...checkouts,
      ],
    });
  }

  /** A jail whose workspace and home are kept in `folder`. */
  #projectJail(
    spec: SandboxSpec,
    folder: string,
    options: { aptLayer?: string; network: boolean },
  ): Jail {
    const { args, env } = this.#systemJail(spec, options);
    for (const [name, path] of Object.entries({ workspace: PATHS.workspace, home: HOME })) {
      makePrivateFolder(join(folder, name));
      args.push('--bind', join(folder, name), path);
    }
    args.push(...tmpfs(this.#bubblewrap, PATHS.skills), '--chdir', PATHS.workspace);
    if (spec.source) args.push('--ro-bind', spec.source.repository, PATHS.source);
    for (const skill of spec.skills) args.push('--ro-bind', skill.folder, skill.containerPath);
    return { args, env };
  }

  async #run({ args, env }: Jail, script: string[], report: Report): Promise<CommandResult> {
    const result = await runProcess(
      this.#bubblewrap.program,
      [...args, '--remount-ro', '/', '/bin/sh', '-c', ...script],
      { env, signal: report.signal, timeoutMs: LONGEST_STEP_MS },
    );
    report.log(result.stdout + result.stderr);
    return result;
  }

  async #serve({ args, env }: Jail, report: Report): Promise<Omit<RunningBridge, 'notes'>> {
    const temporary = Buffer.byteLength(tmpdir()) > LONGEST_SOCKET_FOLDER ? '/tmp' : tmpdir();
    const folder = mkdtempSync(join(temporary, 'jeeves-bridge-'));
    const shared = join(folder, 'shared');
    mkdirSync(shared);

    const mounts = [...args, '--bind', shared, '/run/bridge', '--remount-ro', '/'];
    const server = [PATHS.server, '--socket', '/run/bridge/socket', '--allow', '/opt', ...LIMITS];
    const child = spawn(this.#bubblewrap.program, [...mounts, ...server], {
      env,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });

    let lastWords = '';
    child.on('error', (error) => (lastWords = error.message));
    child.stderr.setEncoding('utf8').on('data', (text: string) => report.log((lastWords = text)));
    const removeSocketFolder = removeAtTheLatestOnExit(folder);
    const ended = new Promise((resolve) => child.on('close', resolve)).then(removeSocketFolder);
    const stop = (): Promise<void> => {
      if (child.exitCode === null && child.signalCode === null) killGroup(child.pid);
      return ended;
    };

    try {
      const listening = new Promise((resolve) => child.stdout.on('data', resolve));
      if (!(await unlessAborted(Promise.race([listening, ended]), report.signal))) {
        const message = `The sandbox did not start: ${lastWords.trim()}`;
        throw new JeevesError('BRIDGE_START_FAILED', message);
      }
      // The socket leaves the sandbox's reach before any command runs there. Otherwise one could
      // swap it for a link, and have Jeeves talk to another of the host's sockets.
      const socketPath = join(folder, 'socket');
      renameSync(join(shared, 'socket'), socketPath);
      rmSync(shared, { recursive: true });
      return { endpoint: { url: new URL('http://localhost/mcp'), socketPath }, ended, stop };
    } catch (error) {
      await stop();
      throw error;
    }
  }
}
