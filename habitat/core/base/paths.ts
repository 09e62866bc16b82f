import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { BACKUP_PREFIX } from './backups.ts';
import { codeOf, JeevesError } from './errors.ts';

const MOST_LINKS = 40;

export function expandHome(path: string, home: string): string {
  return path === '~' || path.startsWith('~/') ? join(home, path.slice(1)) : path;
}

/**
 * Where a path really leads, spelled as the disk spells it. The path need not exist, and a link
 * to nowhere is followed too, because a write would follow it.
 */
export function realPathOf(path: string, linksFollowed = 0): string {
  const absolute = resolve(path);
  try {
    return realpathSync.native(absolute);
  } catch (error) {
    const missing = codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';
    if (!missing || linksFollowed > MOST_LINKS) throw error;
  }

  const parent = realPathOf(dirname(absolute), linksFollowed);
  const candidate = join(parent, basename(absolute));
  return isLink(candidate)
    ? realPathOf(resolve(parent, readlinkSync(candidate)), linksFollowed + 1)
    : candidate;
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

/** Whether `path` is `folder` or lies under it. Both should be real paths. */
export function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== '..' && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

const ENV_FILE =
  /^\.(?:\.?env|dev\.vars|flaskenv)(rc|[.\-_~].*)?$|\.env(~|\.(bak|backup|old|orig|save|swp|local))?$/;
const EXAMPLE = /(^|[.\-_])(example|sample|template|dist)(\.(env|json|ya?ml|toml))?$/;
const KEY_FILE =
  /^id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)|\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab)$/;
/** What a copy or an editor adds to a file's name. */
const COPY_SUFFIX = /(~|\.(bak|backup|old|orig|save|swp))$/;
const CREDENTIAL_FILES = [
  /^(secrets\.json|jeeves\.db)/,
  /^[._](netrc|pgpass|git-credentials|npmrc|pypirc|htpasswd|my\.cnf|s3cfg|boto|dockercfg|vault-token|vault_pass|sentryclirc|terraformrc|secrets)$/,
  /(^|[.\-_])(secrets?|credentials)(\.\w+)?\.(json|ya?ml|toml|ini|cfg|conf|properties|xml|txt)$/,
  /(^|[.\-_])service[-_]?account[\w.-]*\.json$|^client_secret.*\.json$|-adminsdk-.*\.json$/,
  /\.tfstate(\.\d+)?$|\.tfvars(\.json)?$/,
  /^(kubeconfig(\.ya?ml)?|token\.(json|pickle)|local\.settings\.json|rclone\.conf|wp-config\.php)$|\.kubeconfig$/,
];
const CREDENTIAL_FOLDERS = new Set(['.ssh', '.gnupg', '.aws', '.azure', '.kube', '.secrets']);
const CREDENTIAL_PATH = /(^|\/)(\.docker\/config\.json|\.config\/(gcloud\/.*|gh\/hosts\.yml))$/;
/** Where `jeeves restore` unpacks a backup. */
const RESTORING = /\.restoring-\w{6}$/;

/** Whether a file's name is that of a .env file with real values, and not of an example. */
export function isEnvFile(name: string): boolean {
  return ENV_FILE.test(name.toLowerCase()) && !EXAMPLE.test(name.toLowerCase());
}

/** Whether a path names a file that no tool may read or write: the trust table's second row. */
export function isSecretPath(path: string): boolean {
  const parts = path
    .toLowerCase()
    .split(/[\\/]/)
    .filter((part) => part !== '' && part !== '.');
  const isClosed = (part: string): boolean =>
    CREDENTIAL_FOLDERS.has(part) || part.startsWith(BACKUP_PREFIX) || RESTORING.test(part);
  if (parts.some(isClosed) || CREDENTIAL_PATH.test(parts.join('/'))) return true;

  const name = parts.at(-1) ?? '';
  const original = name.replace(COPY_SUFFIX, '');
  if (EXAMPLE.test(name)) return false;
  return (
    isEnvFile(name) || KEY_FILE.test(original) || CREDENTIAL_FILES.some((f) => f.test(original))
  );
}

export function refuseSecretPath(path: string): void {
  if (!isSecretPath(path)) return;
  throw new JeevesError(
    'PERMISSION_DENIED',
    `${basename(path)} may hold secrets, so no tool opens it. The owner can read it on the machine.`,
  );
}

/** The real path of `path`, taken from `root`. Throws if it leaves the root or names a secret. */
export function confine(root: string, path: string): string {
  if (path.includes('\0')) throw new JeevesError('INVALID_INPUT', 'A path cannot hold a NUL.');

  const realRoot = realPathOf(root);
  const real = realPathOf(resolve(root, path));
  if (!isInside(realRoot, real)) {
    throw new JeevesError('OUTSIDE_ALLOWED_PATH', `${path} is outside ${root}. Use a path in it.`);
  }
  refuseSecretPath(path);
  refuseSecretPath(real);
  return real;
}

/** The folder of Jeeves's own package.json, whether this runs from source or from a build. */
export const PACKAGE_ROOT: string = findPackageRoot(import.meta.dirname);

function findPackageRoot(folder: string): string {
  const found = existsSync(join(folder, 'package.json')) || folder === dirname(folder);
  return found ? folder : findPackageRoot(dirname(folder));
}
