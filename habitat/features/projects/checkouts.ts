// Registering folders that are already on a machine.
import { existsSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join, posix } from 'node:path';
import { fileNotFound, JeevesError, messageOf } from '../../core/base/errors.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { realPathOf } from '../../core/base/paths.ts';
import type { Project } from '../../core/workspace/config.ts';
import { projectExists, projectIdFor } from '../../core/workspace/project-id.ts';
import type { Projects } from '../../core/workspace/projects.ts';
import { gitAt } from '../../git/run.ts';
import { hideCredentials } from '../../git/url.ts';
import type { Machines } from '../../machines/machines.ts';
import { detect, type Detected } from './detect.ts';

const DEEPEST_SEARCH = 3;
const MOST_FOLDERS = 2000;

/** The git checkouts in a folder, itself included, up to three levels down. */
export async function findCheckouts(folder: string): Promise<string[]> {
  requireFolder(folder);
  const found: string[] = [];
  let level = [folder];

  for (let depth = 0; depth <= DEEPEST_SEARCH; depth++) {
    const below: string[] = [];
    for (const path of level.slice(0, MOST_FOLDERS)) {
      if (existsSync(join(path, '.git'))) found.push(path);
      else if (depth < DEEPEST_SEARCH) below.push(...(await subfoldersOf(path)));
    }
    level = below;
  }
  return found.sort();
}

async function subfoldersOf(folder: string): Promise<string[]> {
  // A folder that may not be read holds no checkout that Jeeves could use.
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  return entries
    .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
    .slice(0, MOST_FOLDERS)
    .map(({ name }) => join(folder, name));
}

/** Registers the folder at an absolute path, and looks for what could be configured for it. */
export async function registerCheckout(
  { projects, machines }: { projects: Projects; machines: Machines },
  path: string,
  { id: givenId, name: givenName, ...fields }: Partial<Project> = {},
): Promise<{ project: Project; detected: Detected }> {
  const name = givenName?.trim() || basename(path);
  const id = projectIdFor(name, givenId);
  if (projects.find(id)) throw projectExists(id);

  const entry = { id, name, projectPath: path, ...fields };
  if (fields.machine) Object.assign(entry, placeOnMachine(machines, fields.machine, path));
  const source = fields.machine
    ? await openOnMachine(machines, entry)
    : openCheckout(machines, path);
  // A project is worth having even where git is missing or refuses it. /status will say why.
  const origin = fields.gitRemote ?? (await originUrlOf(source).catch(() => undefined));
  // A path means a folder on that machine, and here it could be another project's.
  const isUsable =
    origin && (!fields.machine || fields.gitRemote || /^(?!file:)[^/]+:/.test(origin));
  const gitRemote = isUsable ? { gitRemote: hideCredentials(origin) } : {};
  const project = projects.add({ ...entry, ...gitRemote });
  return { project, detected: await detect(project, source) };
}

/** Throws unless the folder exists and is one that tools may read. */
export function openCheckout(machines: Machines, path: string): FileSource {
  const source = machines.local.folder(path);
  source.locate('.');
  requireFolder(path);
  return source;
}

/** The keys of a project in a folder of an added machine. */
export function placeOnMachine(
  machines: Machines,
  name: string,
  path: string,
): Pick<Project, 'machine' | 'projectPath'> {
  const machine = machines.find(name);
  if (!machine?.projectKeys.machine) {
    const message = `No machine "${name}" has been added. See /machines, and for a folder here, name none.`;
    throw new JeevesError('MACHINE_NOT_FOUND', message, { offers: ['/machines'] });
  }
  const projectPath = machine.expand(path);
  if (!posix.isAbsolute(projectPath)) {
    throw new JeevesError('INVALID_INPUT', `Give the folder's whole path on ${machine.name}.`);
  }
  return { machine: machine.id, projectPath: posix.resolve(projectPath) };
}

async function openOnMachine(machines: Machines, entry: Project): Promise<FileSource> {
  const source = await machines.filesOf(entry);
  if ((await source.stat('.'))?.isDirectory) return source;
  const path = machines.of(entry).qualify(entry.projectPath);
  throw new JeevesError('FILE_NOT_FOUND', `${path} is no folder. Check the path.`);
}

export function adoptDetected(projects: Projects, id: string, detected: Detected): Project {
  const { testCommand, ...fields } = detected;
  const commands = testCommand && { ...projects.get(id).commands, test: testCommand };
  return projects.update(id, { ...fields, ...(commands && { commands }) });
}

/** A folder inside some other repository does not take that repository's remote. */
export async function originUrlOf(checkout: FileSource): Promise<string | undefined> {
  if (!(await checkout.stat('.git'))) return undefined;
  const args = ['config', '--default', '', '--get', 'remote.origin.url'];
  return (await gitAt({ checkout })(args)).trim() || undefined;
}

function requireFolder(path: string): void {
  let isFolder: boolean | undefined;
  try {
    isFolder = statSync(realPathOf(path), { throwIfNoEntry: false })?.isDirectory();
  } catch (error) {
    throw new JeevesError('NOT_A_DIRECTORY', `${path} cannot be opened: ${messageOf(error)}`);
  }
  if (isFolder) return;
  throw isFolder === undefined
    ? fileNotFound(path)
    : new JeevesError('NOT_A_DIRECTORY', `${path} is a file. Give the folder that holds it.`);
}
