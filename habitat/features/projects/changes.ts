// Adding and changing a project's entry: what is checked, what is free and what the owner approves.
import { isDeepStrictEqual } from 'node:util';
import type { ApprovalRequest, CallContext } from '../../core/agent/tool.ts';
import { unifiedDiff } from '../../core/base/diff.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { refuseSecretPath } from '../../core/base/paths.ts';
import { isObject } from '../../core/workspace/config-edits.ts';
import type { Project } from '../../core/workspace/config.ts';
import { projectExists, projectIdFor } from '../../core/workspace/project-id.ts';
import { SECRET_NAME } from '../../core/workspace/secrets.ts';
import { hideCredentials, parseGitUrl } from '../../git/url.ts';
import { within } from '../files/index.ts';
import { isOutsidePattern, shellCommandOf } from '../logs/index.ts';
import { folderToApprove, rememberFolder } from './approved-folders.ts';
import { openCheckout, placeOnMachine, registerCheckout } from './checkouts.ts';
import { offerDetected } from './offer.ts';
import type { ManagementServices as Context } from './services.ts';
import { outsideStatusFile } from './status-file.ts';

type Fields = Record<string, unknown>;
type Changes = Partial<Project>;
type AddInput = Fields & { id: string; name: string; projectPath: string; machine?: string };
type UpdateInput = Fields & { agentId: string };

const LARGEST_CHANGE = 20_000;

export function gateAdd(
  context: Context,
  input: AddInput,
  call: CallContext,
): ApprovalRequest | undefined {
  const { entry, fields } = planAdd(context, input);
  const folder = isOnOwnDisk(context, entry)
    ? folderToApprove(context, entry.projectPath)
    : context.machines.of(entry).qualify(entry.projectPath);

  const { gitRemote, ...settings } = fields;
  const needsApproval =
    Object.keys(gatedChanges(context, entry, settings)).length > 0 ||
    (gitRemote && !isKnownRemote(context, gitRemote, call));
  if (!folder && !needsApproval) return undefined;

  return {
    summary: `Register ${entry.id}, and let Jeeves read all of its folder${cautionOn(fields)}`,
    detail: describe({ name: entry.name, projectPath: folder ?? entry.projectPath, ...fields }),
  };
}

export async function addProject(
  context: Context,
  input: AddInput,
  call: CallContext,
): Promise<object> {
  const { entry, fields } = planAdd(context, input);
  const settings = { ...entry, ...fields };
  const { project, detected } = await registerCheckout(context, entry.projectPath, settings);
  if (!call.byOwner && isOnOwnDisk(context, project)) rememberFolder(context, project.projectPath);

  const offer = offerDetected(project, detected, call, context.database);
  return { added: project, ...offer, message: `Added ${project.name} as ${project.id}.` };
}

export async function gateUpdate(
  context: Context,
  input: UpdateInput,
): Promise<ApprovalRequest | undefined> {
  const { project, changes } = planUpdate(context, input);
  if (Object.keys(gatedChanges(context, project, changes)).length === 0) return undefined;

  const keys = Object.keys(changes) as (keyof Project)[];
  const before = Object.fromEntries(keys.map((key) => [key, project[key]]));
  const diff = await unifiedDiff(describe(before), describe(changes));
  const detail = diff.split('\n').filter((line) => !line.startsWith('@@'));
  return {
    summary: `Change ${keys.join(', ')} of ${project.id}${cautionOn(changes)}`,
    detail: detail.join('\n'),
    language: 'diff',
  };
}

export function updateProject(context: Context, input: UpdateInput, call: CallContext): object {
  const { project, changes } = planUpdate(context, input);
  const outside = unapprovedPatterns(context, project, changes);
  const updated = context.projects.update(project.id, changes);

  if (!call.byOwner) {
    for (const pattern of outside) context.standingApprovals.add('logs', pattern);
    if (changes.projectPath && isOnOwnDisk(context, updated))
      rememberFolder(context, updated.projectPath);
  }
  const keys = Object.keys(changes).join(', ');
  const gitRemote = updated.gitRemote && hideCredentials(updated.gitRemote);
  return {
    updated: { ...updated, ...(gitRemote && { gitRemote }) },
    message: keys
      ? `Changed ${keys} of ${project.id}.`
      : `${project.id} already has those settings.`,
  };
}

function planAdd(context: Context, input: AddInput): { entry: Project; fields: Changes } {
  const { id: givenId, name: givenName, projectPath, machine, ...rest } = input;
  const id = projectIdFor(givenName, givenId);
  if (context.projects.find(id)) throw projectExists(id);
  if (!projectPath.trim() || 'remote' in rest) {
    throw new JeevesError('INVALID_INPUT', 'Give projectPath as a folder on this machine.');
  }

  const name = givenName.trim() || id;
  const place = machine
    ? placeOnMachine(context.machines, machine, projectPath)
    : { projectPath: context.workspace.resolvePath(projectPath) };
  const entry = { id, name, ...place };
  if (!machine) openCheckout(context.machines, entry.projectPath);
  return { entry, fields: checked(context, entry, rest) };
}

function planUpdate(context: Context, input: UpdateInput): { project: Project; changes: Changes } {
  const { agentId, ...fields } = input;
  const project = context.projects.get(agentId);
  if ('id' in fields || Object.values(fields).every((value) => value === undefined)) {
    throw new JeevesError('INVALID_INPUT', 'Name a setting to change. An id cannot be changed.');
  }
  return { project, changes: checked(context, project, fields) };
}

/** The fields that differ from the entry's, as the config will hold them. */
function checked(context: Context, project: Project, fields: Fields): Changes {
  if (JSON.stringify(fields).length > LARGEST_CHANGE) {
    throw new JeevesError('INVALID_INPUT', 'Those settings are over 20,000 characters. Trim them.');
  }
  const given = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [key, merged(({ ...project } as Fields)[key], value)] as const);

  const parsed = context.workspace.config.schema.safeParse({
    agents: [{ ...project, ...Object.fromEntries(given) }],
  });
  const after = parsed.data?.agents[0];
  if (!after) {
    const { path = [], message } = parsed.error?.issues[0] ?? {};
    throw new JeevesError('INVALID_INPUT', `${path.slice(2).join('.')}: ${message}.`);
  }
  const unknown = droppedKey(Object.fromEntries(given), after);
  if (unknown) throw new JeevesError('INVALID_INPUT', `A project has no setting "${unknown}".`);

  const isLocal = isOnOwnDisk(context, after);
  if (isLocal) after.projectPath = context.workspace.resolvePath(after.projectPath);
  const keys = given.map(([key]) => key as keyof Project);
  const changed = keys.filter((key) => !isDeepStrictEqual(after[key], project[key]));
  const changes: Changes = Object.fromEntries(changed.map((key) => [key, after[key]]));

  if (changes.projectPath && isLocal) openCheckout(context.machines, changes.projectPath);
  if (changes.gitRemote) changes.gitRemote = parseGitUrl(changes.gitRemote).url;
  if (changes.secrets?.some((name) => !SECRET_NAME.test(name))) {
    throw new JeevesError(
      'INVALID_INPUT',
      'secrets takes names, such as DATABASE_URL, never values.',
    );
  }
  for (const { pattern } of changes.logPatterns ?? []) refuseSecretPath(pattern);
  const { statusFile, verificationFile } = changes;
  if (verificationFile) refuseSecretPath(within(after, verificationFile));
  if (statusFile) {
    const outside = outsideStatusFile(after, statusFile, context.machines);
    refuseSecretPath(outside ?? within(after, statusFile));
  }
  return changes;
}

/** An object is merged into the old one, key by key. An empty value removes, at any depth. */
function merged(before: unknown, given: unknown): unknown {
  if (isEmpty(given)) return undefined;
  if (!isObject(given)) return given;

  const entries = new Map(Object.entries(isObject(before) ? before : {}));
  for (const [key, value] of Object.entries(given)) {
    if (value !== undefined) entries.set(key, merged(entries.get(key), value));
  }
  const kept = [...entries].filter(([, value]) => value !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function isEmpty(value: unknown): boolean {
  return (
    value === null || value === '' || (typeof value === 'object' && !Object.keys(value).length)
  );
}

/** The path of the first key that was given, and that the schema did not keep. */
function droppedKey(given: unknown, kept: unknown): string | undefined {
  if (typeof given !== 'object' || given === null || typeof kept !== 'object') return undefined;

  for (const [key, value] of Object.entries(given)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(kept ?? {}, key)) return key;
    const inner = droppedKey(value, (kept as Fields)[key]);
    if (inner) return `${key}.${inner}`;
  }
  return undefined;
}

/** Only a status file and log patterns inside the project are free, unless a watch relies on them. */
function gatedChanges(context: Context, project: Project, changes: Changes): Changes {
  const { statusFile = '', logPatterns, ...gated } = changes;
  const isKept = (old: unknown) => logPatterns?.some((entry) => isDeepStrictEqual(entry, old));
  const dropsLog = 'logPatterns' in changes && !(project.logPatterns ?? []).every(isKept);
  const dropsStatus = 'statusFile' in changes && project.statusFile && project.statusMaxAge;

  const isStatusGated =
    (project.watch && dropsStatus) || outsideStatusFile(project, statusFile, context.machines);
  const areLogsGated =
    (project.watch && dropsLog) || unapprovedPatterns(context, project, changes).length > 0;
  return { ...gated, ...(isStatusGated && { statusFile }), ...(areLogsGated && { logPatterns }) };
}

/** A warning for the end of an approval's summary, where a short setting grants a great deal. */
function cautionOn({ sandboxNetwork }: Changes): string {
  return String(sandboxNetwork) === 'host'
    ? ". Its sandbox will reach this machine's localhost and private network, databases included, without asking again"
    : '';
}

/** The new log patterns that reach outside the project, as a standing approval would name them. */
function unapprovedPatterns(context: Context, project: Project, changes: Changes): string[] {
  const { machines, standingApprovals } = context;
  const machine = machines.of(project);
  const fullForm = (pattern: string): string => machine.qualify(machine.expand(pattern));
  const known = [
    ...(project.logPatterns ?? []).map(({ pattern }) => fullForm(pattern)),
    ...standingApprovals.subjects('logs').map((pattern) => machines.local.expand(pattern)),
  ];
  return (changes.logPatterns ?? [])
    .filter(({ pattern }) => isOutsidePattern(project, pattern, machine))
    .map(({ pattern }) => fullForm(pattern))
    .filter((pattern) => !known.includes(pattern));
}

/** A sandbox clones from a project's remote, so the rule for cloning a URL holds for it. */
function isKnownRemote(context: Context, gitRemote: string, call: CallContext): boolean {
  const { url, host } = parseGitUrl(gitRemote);
  return host !== undefined && (call.knowsUrl(url) || context.standingApprovals.allowsHost(host));
}

/** One line for each value, with a log command spelled as it will run. */
function describe(fields: Changes): string {
  const logCommands = fields.logCommands?.map(({ name, format, ...log }) => [
    shellCommandOf(log),
    { name, format },
  ]);
  const shown = { ...fields, logCommands };
  if (shown.gitRemote) shown.gitRemote = hideCredentials(shown.gitRemote);
  return Object.entries(shown)
    .flatMap(([key, value]) => linesFor(key, value))
    .map((line) => `${line}\n`)
    .join('');
}

function linesFor(key: string, value: unknown): string[] {
  if (value === undefined) return [];
  if (Array.isArray(value)) return value.flatMap((item) => linesFor(key, item));
  if (typeof value === 'object' && value !== null) {
    return Object.entries(value).flatMap(([inner, item]) => linesFor(`${key}.${inner}`, item));
  }
  const line = `${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`;
  // A line break could pass the rest of a command off as some other setting.
  return [/\p{Cc}/u.test(line) ? JSON.stringify(line) : line];
}

function isOnOwnDisk({ machines }: Context, project: Project): boolean {
  return machines.of(project).localPathOf(project.projectPath) !== undefined;
}
