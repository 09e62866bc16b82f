import { posix } from 'node:path';
import { codeOf, JeevesError, unlessFailsWith } from '../core/base/errors.ts';
import type {
  DirectoryEntry,
  FileInfo,
  FileSource,
  Found,
  LineQuery,
  RunOptions,
} from '../core/base/file-source.ts';
import { isInside, refuseSecretPath } from '../core/base/paths.ts';
import type { CommandResult } from '../core/base/processes.ts';
import type { BridgeFileInfo, HabitatBridgeClient } from './bridge-client.ts';
import type { Refusal } from './policy.ts';
import { globsOfType } from './ripgrep.ts';
import type { Mode } from './settings.ts';

const MOST_OUTPUT_BYTES = 32 * 1024 * 1024;

/** What may stand before a command, named or reading, to keep its two streams in order. */
const MERGE_OUTPUT = 'exec 2>&1\n';

interface ModeRules {
  knownMode?: Mode;
  /** Words a refusal by the bridge for the owner. */
  refuse?(mode: Mode): Refusal;
}

/** A folder behind a bridge, under the same rules as one on this machine. */
export class RemoteSource implements FileSource {
  readonly hasLink = true;
  readonly #client: HabitatBridgeClient;
  readonly #folder: string;
  readonly #beforeOutput: () => Promise<unknown>;
  readonly #rules: ModeRules;
  #realRoot: string | undefined;

  /**
   * `folder` is absolute on that machine, or relative to the bridge's workspace. `beforeOutput` is
   * awaited before anything is read or run, so that the project's secrets are known by then.
   */
  constructor(
    client: HabitatBridgeClient,
    folder: string,
    beforeOutput = async (): Promise<unknown> => undefined,
    rules: ModeRules = {},
  ) {
    this.#rules = rules;
    this.#beforeOutput = beforeOutput;
    this.#client = client;
    this.#folder = folder;
  }

  localPathOf(): undefined {}

  async stat(path: string): Promise<FileInfo | undefined> {
    const info = await this.#find(path);
    if (!info) return undefined;
    const { size, modified, isDirectory, identity } = info;
    return { size, modifiedAt: Date.parse(modified), isDirectory, identity };
  }

  async list(path: string): Promise<DirectoryEntry[]> {
    const entries = await this.#client.listDirectory(await this.locate(path));
    return entries.map(({ name, type }) => ({ name, isDirectory: type === 'directory' }));
  }

  async read(path: string, offset: number, length: number): Promise<Buffer> {
    await this.#beforeOutput();
    const absolute = await this.#absolute(path);
    const { bytes, realPath } = await this.#client.readBytes(absolute, offset, length);
    await this.#check(realPath, path);
    return bytes;
  }

  async write(path: string, content: string | Uint8Array): Promise<void> {
    await this.#explained(this.#client.writeFile(await this.locate(path), content));
  }

  async findLines(query: LineQuery): Promise<Found> {
    const { pattern, caseSensitive, fileType, maxMatches, maxPerFile, signal } = query;
    await this.#beforeOutput();
    const names = fileType ? await globsOfType(fileType) : undefined;
    const place = { folder: await this.#root(), path: await this.locate(query.path) };
    const limits = { maxMatches, maxPerFile };
    return this.#client.search({ pattern, caseSensitive, names, ...place, ...limits }, signal);
  }

  async run(command: string, options: RunOptions = {}): Promise<CommandResult> {
    await this.#beforeOutput();
    const { timeoutMs: timeout, signal, maxOutputBytes: wanted, reads } = options;
    const maxOutputBytes = wanted && Math.min(wanted, MOST_OUTPUT_BYTES);
    const how = { cwd: this.#folder, timeout, maxOutputBytes, signal };
    if (!reads) return this.#explained(this.#client.execute(command, how));

    if (this.#rules.knownMode !== 'limited') {
      const running = unlessFailsWith(['BRIDGE_LIMITED'], this.#client.execute(command, how));
      const result = await this.#explained(running);
      if (result) return result;
    }
    const mergeOutput = command.startsWith(MERGE_OUTPUT);
    return this.#explained(this.#client.executeRead(reads, { ...how, mergeOutput }));
  }

  async locate(path: string): Promise<string> {
    const absolute = await this.#absolute(path);
    const found = await this.#find(path);
    if (found || absolute === (await this.#root())) return found?.realPath ?? absolute;

    const real = posix.join(await this.locate(posix.dirname(absolute)), posix.basename(absolute));
    await this.#check(real, path);
    return real;
  }

  #explained<T>(request: Promise<T>): Promise<T> {
    return request.catch((error: unknown) => {
      if (codeOf(error) === 'BRIDGE_READ_ONLY') throw this.#rules.refuse?.('read-only') ?? error;
      if (codeOf(error) === 'BRIDGE_LIMITED') throw this.#rules.refuse?.('limited') ?? error;
      throw error;
    });
  }

  async #find(path: string): Promise<BridgeFileInfo | undefined> {
    const absolute = await this.#absolute(path);
    const info = await unlessFailsWith(['FILE_NOT_FOUND'], this.#client.stat(absolute));
    if (info) await this.#check(info.realPath, path);
    return info;
  }

  async #absolute(path: string): Promise<string> {
    const isUnderFolder =
      posix.isAbsolute(this.#folder) && posix.isAbsolute(path) && isInside(this.#folder, path);
    const absolute = posix.resolve(
      await this.#root(),
      isUnderFolder ? posix.relative(this.#folder, path) : path,
    );
    await this.#check(absolute, path);
    return absolute;
  }

  async #check(absolute: string, asked: string): Promise<void> {
    if (!isInside(await this.#root(), absolute)) {
      const message = `${asked} is outside ${this.#folder}. Use a path in it.`;
      throw new JeevesError('OUTSIDE_ALLOWED_PATH', message);
    }
    refuseSecretPath(absolute);
  }

  async #root(): Promise<string> {
    try {
      return (this.#realRoot ??= (await this.#client.stat(this.#folder)).realPath);
    } catch (error) {
      if (codeOf(error) !== 'OUTSIDE_ALLOWED_PATH') throw error;
      throw new JeevesError(
        'OUTSIDE_ALLOWED_PATH',
        `The bridge does not serve ${this.#folder}. Correct projectPath, or start the bridge ` +
          `with --allow ${this.#folder}.`,
      );
    }
  }
}
